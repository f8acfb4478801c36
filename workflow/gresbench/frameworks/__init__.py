"""What computes a case: one folder for each framework."""
