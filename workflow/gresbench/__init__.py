"""Benchmarks of deep-learning training for SLURM GPU partitions."""

__version__ = "0.1.0"
