"""The rules of the chain, and the types that guardrails are written with."""
