"""Boosts the memories that are recalled."""
