"""Conversations, and the temporal graph that is read from them."""
