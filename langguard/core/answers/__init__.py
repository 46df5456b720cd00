"""The way of an answer: from the model's first token to the caller."""
