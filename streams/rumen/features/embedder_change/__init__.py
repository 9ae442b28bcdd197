"""Moves the index from one embedder to another."""
