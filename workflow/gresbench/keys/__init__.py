"""What config sections are made of. The suites and gresbench.config both build on these."""
