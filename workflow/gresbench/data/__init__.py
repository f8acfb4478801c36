"""Image data: where it comes from, how it is stored, and how it is read."""
