"""config.yaml: its keys, their defaults, and errors that say what to fix."""
