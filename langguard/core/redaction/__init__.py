"""Finding spans of text, replacing them, and putting them back."""
