"""Where a page of a list ends: its last item's time and id."""

from datetime import datetime
from uuid import UUID

from rumen.errors import BadInputError
from rumen.text.dates import parse_date


def cursor_at(at: datetime, last_id: UUID) -> str:
    return f"{at.isoformat()}_{last_id}"


def place_of(cursor: str | None) -> tuple[datetime, UUID] | None:
    if not cursor:
        return None
    at, _, last_id = cursor.partition("_")
    try:
        # A plus sign that was not percent-encoded arrives as a space.
        return parse_date(at.replace(" ", "+")), UUID(last_id)
    except ValueError:
        raise BadInputError("The cursor is not valid. Pass the `next` of the previous page.") from None
