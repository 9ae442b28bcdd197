"""Drafts principles from clusters of linked memories."""
