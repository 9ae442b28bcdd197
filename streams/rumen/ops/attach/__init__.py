"""Examines an outside store, attaches to it and detaches."""
