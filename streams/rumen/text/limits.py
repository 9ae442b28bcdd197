"""How large a memory may be."""

# Some 40,000 words: far more than people write, and little enough that one row delays no other.
MAX_MEMORY_BYTES = 256 * 1024
# A memory at that limit with every character escaped, plus its vector and metadata.
MAX_RECORD_CHARACTERS = 4_000_000
