"""Trains the tagger that finds names and street addresses."""
