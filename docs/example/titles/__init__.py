"""Has the model write a title for each pinned memory."""
