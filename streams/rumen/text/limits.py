"""How large a memory may be."""

# Some 40,000 words: far more than people write, and little enough that one row delays no other.
MAX_MEMORY_BYTES = 256 * 1024
