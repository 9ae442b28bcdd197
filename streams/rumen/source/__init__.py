"""The owner's tables."""
