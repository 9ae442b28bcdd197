"""One module per task, named after it, with `reply(item) -> dict`."""
