"""What Rumen sends out by itself: events on a topic, and webhooks."""
