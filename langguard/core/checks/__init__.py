"""One text's way through a list of guardrails."""
