"""What a result depends on: boundlab's own code, a user's functions, libraries, and the files that were read."""
