"""Fills gaps, and derives again under changed rules."""
