"""Prompt injection: precise rules, and a trained classifier for what they cannot name."""
