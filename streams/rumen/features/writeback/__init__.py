"""Copies insights into the owner's memories."""
