"""What Rumen does with a change: plain async functions over pure rules."""
