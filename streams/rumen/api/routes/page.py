"""The web page's files. They hold no data, so they need no token."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from rumen.api.guard import PAGE_FILES

router = APIRouter(include_in_schema=False)

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@cache
def _files() -> dict[str, tuple[bytes, str]]:
    folder = Path(__file__).parent.parent / "page"
    paths = (path for path in folder.rglob("*") if path.suffix in _TYPES)
    return {path.relative_to(folder).as_posix(): (path.read_bytes(), _TYPES[path.suffix]) for path in paths}


@router.get("/")
async def index() -> Response:
    return await page_file("index.html")


@router.get(PAGE_FILES + "{name:path}")
async def page_file(name: str) -> Response:
    if name not in _files():
        raise HTTPException(404)
    content, media_type = _files()[name]
    return Response(content, media_type=media_type)
