"""Recurrent layers: their kernels, and the two kinds of case that run them."""
