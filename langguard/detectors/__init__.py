"""Text in, findings or scores out. Nothing here knows about LangChain."""
