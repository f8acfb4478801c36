"""Recurrent layers, and language models made of them."""
