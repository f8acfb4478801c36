"""What the machine has. Imports no framework."""
