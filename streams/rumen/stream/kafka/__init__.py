"""The topics, and reaching them outside Faust."""
