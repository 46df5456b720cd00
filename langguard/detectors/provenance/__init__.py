"""Trace the values in a tool call to where they came from."""
