"""Guarded graphs for `langgraph dev`. The server gives each its checkpointer and store."""
