"""Names the parts of a caller's input that Rumen does not know."""

from collections.abc import Collection, Iterable

from rumen.errors import BadInputError

_NAMES_SHOWN = 10
_NAME_CHARACTERS = 60


def listed(names: Collection[str]) -> str:
    """The names are the caller's text, so they are cut short and escaped."""
    shown = [f"`{repr(name[:_NAME_CHARACTERS])[1:-1]}`" for name in list(names)[:_NAMES_SHOWN]]
    return ", ".join(shown) + (" and more" if len(names) > _NAMES_SHOWN else "")


def refuse_unknown(given: Iterable[str], known: Collection[str], what: str) -> None:
    if unknown := [name for name in given if name not in known]:
        fix = f"Those known here are {listed(known)}." if known else "None is taken here."
        raise BadInputError(f"Unknown {what}: {listed(unknown)}. {fix}")
