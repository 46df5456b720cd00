"""The way of an input: from the caller's value to the prompt that a model may see."""
