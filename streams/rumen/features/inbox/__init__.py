"""Promotes or rejects the inbox's proposals."""
