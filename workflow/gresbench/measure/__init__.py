"""The measuring side: runs one job of a stored plan, and writes its records."""
