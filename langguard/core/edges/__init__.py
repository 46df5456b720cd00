"""The application keeps real values. Models, tracers, checkpoints and callers get placeholders."""
