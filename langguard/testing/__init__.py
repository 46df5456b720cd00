"""Assertions and test doubles for guarded programs."""

from langguard.testing.model import ModelRequest, ScriptedModel

__all__ = ["ModelRequest", "ScriptedModel"]
