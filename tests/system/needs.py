"""Tests that need more than Python are skipped without it, but never in CI."""

import os

import pytest


def need(found, advice):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
    return found
