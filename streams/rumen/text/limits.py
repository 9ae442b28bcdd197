"""How large a memory, an episode, a search or a document may be."""

# Some 40,000 words: far more than people write, and little enough that one row delays no other.
MAX_MEMORY_BYTES = 256 * 1024
# A memory at that limit with every character escaped, plus its vector and metadata.
MAX_RECORD_CHARACTERS = 4_000_000
# One conversation of an export, or one line of a transcript, with its images and its tools' output.
MAX_CONVERSATION_CHARACTERS = 256_000_000
# A pasted error with its trace. The local embedder reads about half as much.
MAX_QUERY_CHARACTERS = 2_000
MAX_SEARCH_HITS = 100
# The text of a whole reply: by default some 2,000 tokens.
DEFAULT_REPLY_CHARACTERS = 8_000
# Of one episode.
MAX_MESSAGES = 2_000
MAX_MESSAGE_CHARACTERS = 64_000
MAX_EPISODE_CHARACTERS = 1_000_000
# Lists and objects within each other, in JSON or YAML. A parser's cost grows with the square of this.
MAX_NESTING = 64
