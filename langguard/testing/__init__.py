"""Assertions and test doubles for guarded programs."""
