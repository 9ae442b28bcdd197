"""The stand-in's tokenizer: a token is four bytes."""

_BYTES_PER_TOKEN = 4


def count_tokens(text: str) -> int:
    return -(-len(text.encode()) // _BYTES_PER_TOKEN)


def first_tokens(text: str, limit: int) -> str:
    return text.encode()[: limit * _BYTES_PER_TOKEN].decode(errors="ignore")
