"""Assertions and test doubles for guarded programs. They need no test framework."""

from langguard.testing.assertions import Assertion, assert_that
from langguard.testing.conformance import assert_conforms
from langguard.testing.model import ModelRequest, ScriptedModel
from langguard.testing.probe import assert_no_leak

__all__ = [
    "Assertion",
    "ModelRequest",
    "ScriptedModel",
    "assert_conforms",
    "assert_no_leak",
    "assert_that",
]
