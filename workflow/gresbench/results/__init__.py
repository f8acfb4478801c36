"""A run's records/ folder: writing it, and reading every format that was ever written."""
