"""What attach shows before it asks, and what it says to do next."""

import shlex
from collections.abc import Callable

from rumen.cli.output import counted
from rumen.ops.attach.doctor import Facts, Mapped
from rumen.ops.attach.estimate import BackfillCost
from rumen.registry import SHARED_TABLES
from rumen.settings import Settings
from rumen.source.mapping import EXPRESSIONS
from rumen.text.redaction import redact


def show_rows(mapped: Mapped, tell: Callable[[str], None]) -> None:
    mapping, totals = mapped.mapping, mapped.survey.totals
    tell(
        f"{mapping.table}, read as {mapping.name}, has {counted(totals.rows, 'row')}: "
        f"{counted(totals.memories, 'memory', 'memories')} in {counted(totals.spaces, 'space')}."
    )
    for row in mapped.survey.sample:
        date = f"{row.created_at:%Y-%m-%d}" if row.created_at else "no date"
        fields = f"space {row.space} | project {row.project} | {date} | key {', '.join(row.key.values())}"
        tell(f"  {' '.join(fields.split())}")
        tell(f"    {row.text}")
    if totals.spaces > 1:
        tell("Spaces are kept apart: no insight or search draws on two of them.")
    if old := mapped.replaces:
        changed = [field for field in ("table", "key", *EXPRESSIONS) if getattr(old, field) != getattr(mapping, field)]
        tell(f"This replaces the mapping {old.name}, and changes {', '.join(changed) or 'only its name'}.")


def source_as_json(mapped: Mapped | None) -> dict[str, object]:
    if mapped is None:
        return {"name": "mnestra"}
    mapping, survey = mapped.mapping, mapped.survey
    counts = {name: getattr(survey.totals, name) for name in ("rows", "memories", "spaces")}
    return {"name": mapping.name, "table": mapping.table, "key": mapping.key, **counts, "sample": survey.sample}


def show_plan(store: str, settings: Settings, facts: Facts, cost: BackfillCost, tell: Callable[[str], None]) -> None:
    new = [name for name in SHARED_TABLES if name not in facts.tables]
    kept = [name for name in SHARED_TABLES if name in facts.tables]
    tell(f"In {store}, Rumen {'keeps' if facts.installation else 'adds'}:")
    tell("  the schema rumen, for its index and records" + (f", and the tables {', '.join(new)}" if new else ""))
    if kept:
        tell(f"  its rows in {', '.join(kept)}, beside those that are there")
    tell("  row-level security on those tables, which are closed to anon and authenticated")
    tell(f"  the publication, slot and connector {settings.namespace}, for the ids in {', '.join(facts.captured)}")
    tell(f"Reading the {counted(cost.memories, 'memory', 'memories')} already there will take about:")
    reused = "" if facts.mapped else f"; {cost.reused_vectors:,} stored ones reused"
    tell(f"  ${cost.embedding_usd:.2f} for vectors ({facts.embedder}{reused})")
    has_no_key = cost.memories and not cost.model_calls
    how = "no model key, so they quote their sources" if has_no_key else f"{cost.model_calls:,} model calls"
    tell(f"  ${cost.model_usd:.2f} for insights ({how}), at most ${settings.max_usd_per_day / 2:.2f} a day in all")
    tell(f"  {cost.disk_bytes / 2**20:,.1f} MB of disk, and at most {facts.server.slot_limit} of WAL held by the slot")


def show_next_steps(mapped: Mapped | None, tell: Callable[[str], None], *, flowing: bool) -> None:
    tell("Changes are flowing. See `rumen status`." if flowing else "Next: run `rumen up --detach`.")
    space = mapped.survey.totals.largest_space if mapped else "default"
    if not space or not space.isprintable() or redact(space) != space:
        space = "SPACE"
    option = "" if space == "default" else f" --space {shlex.quote(space)}"
    tell(f"Then watch the first insights arrive: rumen insights{option} --follow")
    if mapped and mapped.survey.totals.spaces != 1:
        tell("Each space has its own. `rumen spaces` lists the spaces.")
