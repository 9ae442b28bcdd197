"""Finds the table that holds a store's memories, and checks the mapping that reads it."""
