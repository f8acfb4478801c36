"""A module for each check. Its `check` returns what it found, or raises Failed or Skipped."""
