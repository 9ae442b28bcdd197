"""Runs a redo on a bench, which stands for the workers as well."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

from rumen import local
from rumen.engine.rule_versions import InForce
from rumen.ops.replay.command import USUAL_PASSES
from rumen.ops.replay.redo import Redo, Report


async def redo(bench, *, dry_run=False, passes=USUAL_PASSES, within=None, show=lambda *_: None) -> Report:
    async def watch(awaited):
        await asyncio.gather(bench.drain("generation"), *([] if isinstance(awaited, list) else [awaited]))

    settings = bench.ctx.settings
    rules = InForce(settings, [], bench.ctx.writer is not None, settings.openai_api_key is not None)
    report = Report(dry_run)
    await Redo(replace(bench.ctx, writer=None), rules, passes, within, report, show, watch).run()
    return report


def snapshot(site) -> list[str]:
    return sorted(site.dump_of_rumen().splitlines())


def sources_of_insights(site) -> dict:
    return {row["id"]: sorted(row["source_memory_ids"]) for row in site.sql("SELECT * FROM rumen_insights")}


def predicted(before: dict, report: Report) -> dict:
    """`sources_of_insights`, as the report says that it will be."""
    after = dict(before)
    for each in report.differences:
        if each.stage in ("relate", "synthesize"):
            assert (each.id in before) == (each.action != "added")
            after[each.id] = None if each.action == "withdrawn" else list(each.sources)
    return {key: sources for key, sources in after.items() if sources}


async def load_sample(bench, *, backwards=False):
    """The demo's memories: all in one batch, or in small ones from the newest."""
    lines = (Path(local.__file__).parent / "sample.jsonl").read_text().splitlines()
    for_insert = [
        {name: each[name] for name in ("content", "project", "created_at")} for each in map(json.loads, lines)
    ]
    with bench.site.connect() as conn:
        insert = (
            "INSERT INTO memory_items (content, project, created_at) "
            "VALUES (%(content)s, %(project)s, %(created_at)s) ON CONFLICT DO NOTHING RETURNING id"
        )
        ids = [row["id"] for each in for_insert for row in conn.execute(insert, each)]
    for batch in [ids[start : start + 8] for start in range(0, len(ids), 8)][::-1] if backwards else [ids]:
        await bench.handle(*batch, live=False)
    await bench.settle()
