"""Finds names, places and street addresses with a small trained model."""
