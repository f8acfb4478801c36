"""What gresbench asks of SLURM, and what it checks that it got."""
