"""Relates ended sessions to memories."""
