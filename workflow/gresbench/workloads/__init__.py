"""What to compute: one folder for each suite."""
