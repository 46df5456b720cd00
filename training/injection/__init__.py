"""Builds the classifier that `PromptInjection` ships with."""
