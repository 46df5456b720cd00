"""The `@guarded` decorator."""
