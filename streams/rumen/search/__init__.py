"""The index and its ranking."""
