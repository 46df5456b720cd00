"""Guardrails for LangChain and LangGraph."""
