"""Rebuilds the thesaurus and the scorer of `Grounded`."""
