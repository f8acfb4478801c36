"""Statistics and comparisons: typed values in, typed values out, and no I/O."""
