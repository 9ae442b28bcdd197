"""Health, lag and metrics."""
