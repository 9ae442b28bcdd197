"""Turns a redacted document into what the index stores for it."""

import hashlib
from uuid import UUID

from rumen.search.bm25 import document_weights
from rumen.search.types import Document, Entry


def copy_key(text: str) -> UUID:
    return UUID(bytes=hashlib.blake2b(" ".join(text.casefold().split()).encode(), digest_size=16).digest())


def entry_for(document: Document) -> Entry:
    return Entry(document, copy_key(document.text), document_weights(document.text))
