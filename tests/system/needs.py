"""Tests that need more than Python are skipped without it, but never in CI."""

import os
from importlib import import_module

import pytest


def need(found, advice):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
    return found


def needs_package(name):
    try:
        return import_module(name)
    except ImportError:
        need(False, f'{name} is missing: pip install ".[hosts]"')
