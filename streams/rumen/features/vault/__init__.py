"""Indexes and watches Obsidian vaults."""
