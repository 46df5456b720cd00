"""Guards as LangChain runnables: the pipe and the guarded model."""
