"""Turns a redacted document into what the index stores for it."""

import hashlib
from itertools import islice
from uuid import UUID

from rumen.search.bm25 import MOST_TERMS, document_weights, stem_weights
from rumen.search.types import Document, Entry
from rumen.text.records import QUOTED


def copy_key(text: str) -> UUID:
    return UUID(bytes=hashlib.blake2b(" ".join(text.casefold().split()).encode(), digest_size=16).digest())


def entry_for(document: Document) -> Entry:
    # Search leaves a quoted lesson out, so a memory with the same words must not count as its copy.
    identity = f"{QUOTED} {document.text}" if document.source_type == QUOTED else document.text
    weights, stems = document_weights(document.text), stem_weights(document.text)
    weights.update(islice(stems.items(), MOST_TERMS - len(weights)))
    return Entry(document, copy_key(identity), weights, has_stems=bool(stems))
