"""Asks where an answer would change what the store knows."""
