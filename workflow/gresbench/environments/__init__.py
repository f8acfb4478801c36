"""Chooses the environment that measures each framework on each target, and builds it."""
