"""Import and export, without the command around them."""

import io
import json

from rumen.ops.importing import import_records
from rumen.source.memories import export_lines
from rumen.text.record_files import read_records


async def load(conn, *documents):
    problems = []
    stream = io.BytesIO("\n".join(map(json.dumps, documents)).encode())
    counts = await import_records(conn, read_records(stream), on_problem=problems.append)
    return dict(+counts), problems


async def exported(conn, **filters):
    return [json.loads(line) async for line in export_lines(conn, **filters)]
