"""The prebuilt graph: a guarded conversation over documents."""
