"""The commands that pass or fail a run: `compare` and `accept`."""
