"""Guardrails in LangGraph."""
