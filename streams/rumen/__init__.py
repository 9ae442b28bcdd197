"""Rumen learns from a pgvector memory store as each change lands."""
