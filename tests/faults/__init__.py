"""The fault run: `python -m tests.faults --seed 1 --faults 30`."""
