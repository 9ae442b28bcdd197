"""Reads new and changed memories into the index."""
