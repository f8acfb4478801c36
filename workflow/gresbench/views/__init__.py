"""What a report is made of. The suites and gresbench.report both build on these."""
