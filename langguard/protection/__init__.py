"""`protect`: one call that guards what a program already has."""
