"""Links close memories."""
