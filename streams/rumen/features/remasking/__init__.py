"""Applies stricter redaction to what is already indexed."""
