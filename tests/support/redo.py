"""Runs a redo on a bench, which stands for the workers as well."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

from rumen import local
from rumen.engine import replay
from rumen.engine.rule_versions import InForce
from rumen.features.embedder_change import feature as embedder_change
from rumen.ops.replay.redo import Replay, Report
from rumen.stream import handlers, poller
from rumen.stream.kafka.notices import Work


async def work_on_replay(bench):
    """One turn of a worker, less the model's calls, so that those come out full."""
    while bench.steps:
        step = bench.steps.pop(0)
        await handlers.work(bench.ctx, [Work(feed=step.name, ids=step.ids, since_ms=0, step=step.id)], live=False)
    bench.site.sql("UPDATE rumen.queue SET due_at = now() WHERE kind = %s AND NOT parked", [replay.QUEUED])
    for work in (embedder_change.PASS.deferred[0], *replay.PASS.deferred):
        await poller.drain(work, bench.ctx)


async def redo(bench, *, dry_run=False, passes=None, within=None, show=lambda *_: None) -> Report:
    ctx, report = bench.ctx, Report(dry_run)
    rules = InForce(ctx.settings, [], ctx.writer is not None, ctx.settings.openai_api_key is not None)
    redos = [one for each in ctx.passes for one in each.redos if (one.name in passes if passes else one.by_default)]
    rows = {
        feed.name: sorted({row["id"] for row in found if row["id"] and (within is None or row["id"] in within)})
        for each in ctx.passes
        for feed in each.feeds
        for found in [bench.site.sql(f"SELECT {feed.subject} AS id FROM {feed.table}")]
    }
    command = asyncio.create_task(
        Replay(replace(ctx, writer=None), rules, redos, rows, within is None, report, show).run()
    )
    try:
        while not dry_run and not (await asyncio.wait([command], timeout=0.02))[0]:
            await work_on_replay(bench)
        await command
    finally:
        command.cancel()
    if not dry_run:
        await work_on_replay(bench)
        if report.differences or report.calls:
            await bench.settle()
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
