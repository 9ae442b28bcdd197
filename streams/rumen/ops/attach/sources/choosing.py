"""Decides which table to read, and by which mapping. No input or output, but for reading the mapping file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rumen.errors import BadInputError
from rumen.ops.attach.sources import files, presets
from rumen.ops.attach.sources.files import MappingFile, did_you_mean
from rumen.ops.attach.sources.presets import MNESTRA, Preset
from rumen.ops.attach.sources.queries import Relation
from rumen.source.mapping import Mapping

MNESTRA_TABLE = "public.memory_items"
_LISTED = 12
_ANY_TABLE = "For any other table, write a mapping file and pass --source FILE.toml."


class UnusableSourceError(Exception):
    def __init__(self, detail: str, fix: str) -> None:
        super().__init__(detail)
        self.detail, self.fix = detail, fix


@dataclass(frozen=True)
class SourceRequest:
    """What --source and --table ask for."""

    preset: str | None = None
    file: MappingFile | None = None
    table: str | None = None

    @classmethod
    def of(cls, source: str | None, table: str | None) -> "SourceRequest":
        if source is None or source.lower() in presets.NAMES:
            return cls(source and source.lower(), None, table)
        path = Path(source).expanduser()
        if path.suffix.lower() != ".toml" and not path.is_file():
            raise BadInputError(
                f"There is no source {source}. {did_you_mean(source, list(presets.NAMES))}"
                f"--source takes {', '.join(presets.NAMES)}, or a mapping file such as notes.toml."
            )
        return cls(None, files.read(path), table)


@dataclass(frozen=True)
class ChosenSource:
    file: MappingFile
    table: Relation
    preset: Preset | None = None


def choose(request: SourceRequest, relations: Sequence[Relation]) -> ChosenSource | None:
    """None stands for Mnestra, which needs no mapping."""
    if file := request.file:
        table = _find(
            request.table or file.mapping.table, relations, "--table" if request.table else file.place("table")
        )
        return ChosenSource(replace(file, mapping=replace(file.mapping, table=table.name)), table)
    if request.table:
        return _by_shape(_find(request.table, relations, "--table"), request.preset)
    if request.preset == MNESTRA or (not request.preset and any(map(_is_mnestras, relations))):
        return None
    found = presets.recognised(relations)
    wanted = [(preset, table) for preset, table in found if request.preset in (None, preset.name)]
    if len(wanted) > 1:
        raise UnusableSourceError(
            f"several tables hold memories: {described(wanted)}",
            f"Rumen reads one table in a database. Name it, as in: --table {wanted[0][1].name}",
        )
    if not wanted:
        raise _nothing_found(request.preset, found, relations)
    return _by_shape(wanted[0][1], None)


def keep(installed: Mapping, request: SourceRequest, relations: Sequence[Relation]) -> ChosenSource | None:
    """The installed mapping, unless the request is for a file, another preset or another table."""
    if request.file or request.preset not in (None, installed.name):
        return None
    if request.table and _find(request.table, relations, "--table").name != installed.table:
        return None
    for table in relations:
        if table.name == installed.table:
            return ChosenSource(files.written(installed), table, next(iter(presets.named(installed.name)), None))
    raise UnusableSourceError(
        f"{installed.table}, which Rumen reads, is not there",
        "Rumen follows it again once it is made. To read another table, run `rumen detach --purge` first.",
    )


def described(found: Sequence[tuple[Preset, Relation]]) -> str:
    return ", ".join(f"{table.name} ({preset.name})" for preset, table in found)


def _is_mnestras(table: Relation) -> bool:
    return table.name == MNESTRA_TABLE and not presets.fitting(table)


def _by_shape(table: Relation, asked: str | None) -> ChosenSource | None:
    if _is_mnestras(table) and asked in (None, MNESTRA):
        return None
    preset = presets.fitting(table)
    if preset and asked in (None, preset.name):
        return ChosenSource(preset.load(table), table, preset)
    if preset:
        raise UnusableSourceError(f"{table.name} is a table of {preset.name}, not of {asked}", "Leave out --source.")
    if asked == MNESTRA:
        raise UnusableSourceError(f"Mnestra's memories are in {MNESTRA_TABLE}", f"Leave out --table. {_ANY_TABLE}")
    shape = f"no table of {asked}, which has {_shapes(asked)}" if asked else "of no shape that Rumen knows"
    raise UnusableSourceError(f"{table.name} has the columns {', '.join(table.columns)}. It is {shape}", _ANY_TABLE)


def _nothing_found(
    asked: str | None, found: Sequence[tuple[Preset, Relation]], relations: Sequence[Relation]
) -> UnusableSourceError:
    sought = f"{asked}, which has {_shapes(asked)}" if asked else f"any of {', '.join(presets.NAMES)}"
    fix = f"Check the database in DATABASE_URL. A library may make its table only with the first memory. {_ANY_TABLE}"
    if not relations:
        fix += " To start a store of Rumen's own here, run `rumen migrate --create-store`."
    return UnusableSourceError(
        f"found no table of {sought}. The database has {described(found) or _listed(relations)}", fix
    )


def _shapes(name: str) -> str:
    return " or ".join(f"({', '.join(preset.columns)})" for preset in presets.named(name))


def _find(name: str, relations: Sequence[Relation], place: str) -> Relation:
    """As it is written or as SQL would fold it; with no schema, in `public` or else in the only one that has it."""
    written = name.strip().replace('"', "")
    for spelling in (written, written.lower()):
        found = [each for each in relations if each.name in (spelling, f"public.{spelling}")]
        found = found or [each for each in relations if each.name == f"{each.schema}.{spelling}"]
        if len(found) > 1:
            raise UnusableSourceError(f"{place}: {name} may be {_listed(found)}", "Give it with its schema.")
        if found:
            return found[0]
    close = did_you_mean(written if "." in written else f"public.{written}", [each.name for each in relations])
    raise UnusableSourceError(f"{place}: there is no table {name}", f"{close}The database has {_listed(relations)}.")


def _listed(relations: Sequence[Relation]) -> str:
    more = f" and {len(relations) - _LISTED:,} more" if len(relations) > _LISTED else ""
    return ", ".join(each.name for each in relations[:_LISTED]) + more or "no tables"
