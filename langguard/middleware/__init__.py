"""Guardrails in an agent made by `create_agent`."""

from langguard.middleware.guard import GuardMiddleware

__all__ = ["GuardMiddleware"]
