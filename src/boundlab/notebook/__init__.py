"""boundlab from Python: running a study, and working with its results."""
