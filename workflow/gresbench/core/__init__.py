"""Cases, jobs, records, errors and the interfaces. Standard library only."""
