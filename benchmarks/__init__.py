"""Benchmarks through the public interfaces. Not part of the installed package."""
