"""Gathers the settings' text from the environment and from `.env`, and refuses what may not mean what it seems to."""

import json
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from rumen import env_file
from rumen.env_file import Assignment, bad_setting

ENVIRONMENT = "the environment"
ENDPOINTS_FILE = "endpoints.env"

_PREFIX = "RUMEN_"
_EXCLUSIONS = "RUMEN_EXCLUDE_PROJECTS"
# docker-compose.yml reads these from a `.env` that may be the home's.
_FOR_COMPOSE = {
    f"{_PREFIX}{name}"
    for name in ("DATABASE_PASSWORD", "KAFKA_PASSWORD", "CONNECT_PASSWORD", "POSTGRES_PORT", "API_PORT", "WORKERS")
}
_LIKE = 0.6
_NEARLY_THE_SAME = 0.85
# Quotes, brackets, another separator, a comment, a second setting, or a variable that nothing filled in.
_NOT_A_PLAIN_ITEM = re.compile(r"""\A['‘(]|['’]\Z|["“”`\[\]{};|，、；=]|\s#|\A\$[\w(]|\A%\w+%\Z""")


def default_home() -> Path:
    if not (home := os.environ.get("RUMEN_HOME")):
        import platformdirs

        home = platformdirs.user_data_dir("rumen")
    return Path(home).expanduser().absolute()


def endpoints_in(path: Path) -> dict[str, str]:
    return {name: value for name, value in dotenv_values(path).items() if value}


def some_values(home: Path, names: Collection[str]) -> dict[str, str]:
    """A few settings, without the time that it takes to import pydantic."""
    sources = reversed(given(home, names, are_all=False))
    return {name: source[name].value for source in sources for name in names if name in source}


def given(home: Path, names: Collection[str], *, are_all: bool = True) -> list[dict[str, Assignment]]:
    """What each source sets, by name, with the source that wins first. An empty value sets nothing."""
    in_shell = {name.upper(): Assignment(ENVIRONMENT, name.upper(), value, value) for name, value in os.environ.items()}
    in_file = env_file.read(home / ".env", names)
    for line in (*in_shell.values(), *in_file.values()):
        if line.name not in names and line.name not in _FOR_COMPOSE:
            _refuse_unknown(line, names, are_all)
        if line.name == "RUMEN_SPACE" and not line.value.strip():
            # As from `RUMEN_SPACE=$USER_ID` with that unset, which would put everyone in one space.
            raise bad_setting(line.place, "RUMEN_SPACE is empty. Name a space, or unset it for `default`.")
    if (line_of_home := in_file.get("RUMEN_HOME")) and line_of_home.value:
        _check_home(line_of_home, home)
    if _EXCLUSIONS in in_file:
        _check_exclusions(in_file[_EXCLUSIONS])
    return [{name: line for name, line in lines.items() if line.value.strip()} for lines in (in_shell, in_file)]


def _refuse_unknown(line: Assignment, names: Collection[str], are_all: bool) -> None:
    """The environment also holds the original Rumen's names and Kubernetes', so there only a misspelling is refused."""
    in_file = line.place != ENVIRONMENT
    if line.name.startswith(f"{_PREFIX}EXCLU") or (in_file and re.search("EXCLU.*PROJ", line.name)):
        near = [_EXCLUSIONS]
    elif are_all and line.name.startswith(_PREFIX):
        from difflib import get_close_matches

        stems = {name.removeprefix(_PREFIX): name for name in names}
        likeness = _LIKE if in_file else _NEARLY_THE_SAME
        near = [stems[stem] for stem in get_close_matches(line.name.removeprefix(_PREFIX), stems, 1, likeness)]
    else:
        return
    if near or in_file:
        advice = f"Did you mean {near[0]}? If not, remove it." if near else "Remove it, or see the list of settings."
        raise bad_setting(line.place, f"{line.name} is not a setting. {advice}")


def _check_home(line: Assignment, home: Path) -> None:
    if Path(line.value).expanduser().resolve() != home.resolve():
        raise bad_setting(line.place, "RUMEN_HOME says where this file is found. Set it in the environment instead.")


def _check_exclusions(line: Assignment) -> None:
    """A project's name is free text, so no later check would notice one that was cut short or joined to the next."""
    if line.is_quoted or line.value.startswith("["):
        return
    if re.search(r"\s#\S", line.written) or (not line.value and re.match(r"#\S", line.written)):
        cause = "has a # that may start a comment or a name. Put quotes around the value, or a space after the #."
    elif " " in line.value and "," not in line.value:
        cause = "may name one project or several. Put commas between names, or quotes around a name that has a space."
    else:
        return
    raise bad_setting(line.place, f"{line.name} {cause}")


def parse_list(value: Any) -> Any:
    """Reads `a, b`, or a JSON array, which can hold any name."""
    if not isinstance(value, str):
        return value
    refusal = ValueError('write the items as one,two or as a JSON array, ["one","two"]')
    if value.lstrip().startswith("["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            raise refusal from None
    items = [item.strip() for item in value.split(",") if item.strip()]
    if not items or not all(map(_is_plain, items)):
        raise refusal
    return items


def as_text(value: object) -> str:
    """The text that is read as this value of a setting. It reveals a secret."""
    from pydantic import SecretStr

    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return "" if value is None else list_text(value) if isinstance(value, tuple) else str(value)


def list_text(items: Sequence[object]) -> str:
    """The text that `parse_list` reads as these items."""
    texts = list(map(str, items))
    return ",".join(texts) if all(map(_is_plain, texts)) else json.dumps(texts)


def _is_plain(item: str) -> bool:
    return item == item.strip() and item.isprintable() and "," not in item and not _NOT_A_PLAIN_ITEM.search(item)
