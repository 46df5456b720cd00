"""Helpers that know nothing of guardrails."""
