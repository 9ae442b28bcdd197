"""`rumen status` and `rumen lag`."""

from typing import TYPE_CHECKING, Annotated

import typer

from rumen.cli.output import AsJson, print_json, print_table, say
from rumen.cli.words import in_words
from rumen.errors import NotRunningError, RumenError

if TYPE_CHECKING:
    from rumen.settings import Settings
    from rumen.stream.monitor.lag import Lag
    from rumen.stream.monitor.status import Status

app = typer.Typer()

_REASONS_SHOWN = 5
_WATCH_SECONDS = 1
_SAMPLES_PER_RATE = 10
# From this many waiting rows on, `rumen status` times the bulk lane.
_BACKFILL_ROWS = 1_000
_TIMING_SECONDS = 4
_WAITING = {
    "capture": "changes still in Postgres",
    "route": "changes that have just reached Kafka",
    "live": "new memories, which go first",
    "bulk": "imports, bursts and catching up",
    "gate": "work that needs a free model call",
    "calls": "work that the model is doing",
    "parked": "work that needs a key, budget or time",
    "replay": "the rest of a replay",
    "delivery": "events and webhook messages",
}


@app.command(epilog="Example: rumen status --json")
def status(as_json: AsJson = False) -> None:
    """Check every stage. Exits 1, naming the stage, if any is stalled or unreachable."""
    import asyncio
    import sys

    from rumen.local import control
    from rumen.local.layout import Layout
    from rumen.stream.monitor.health import examine
    from rumen.stream.monitor.status import status_of

    settings = _quiet_settings()
    settings.url("DATABASE_URL")  # With no stack at all, one line says so.
    found = status_of(asyncio.run(examine(settings)), control.children(settings))
    if as_json:
        print_json(found.model_dump(mode="json", by_alias=True))
    else:
        _show_status(found, settings)
        waiting = sum(each.events or 0 for each in found.lag if each.stage == "bulk")
        if found.healthy and waiting >= _BACKFILL_ROWS and sys.stdout.isatty():
            say(f"\n{asyncio.run(_time_left(settings))}")
    if not found.healthy:
        logs = f" The logs are in {Layout(settings.home).logs}." if found.processes else ""
        unhealthy = (in_words(check.stage) for check in found.stages if not check.ok)
        raise RumenError(f"Unhealthy: {', '.join(unhealthy)}.{logs}")


@app.command(epilog="Example: rumen lag --watch")
def lag(
    watch: Annotated[
        bool, typer.Option("--watch", "-w", help="Refresh every second, with rates and the time to catch up.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show how many events wait at each stage, and for how long."""
    import asyncio
    from contextlib import suppress

    from rumen.stream.monitor.lag import measure_lag

    settings = _quiet_settings()
    if watch:
        with suppress(KeyboardInterrupt):
            asyncio.run(_watch(settings, as_json=as_json))
    elif as_json:
        for each in asyncio.run(measure_lag(settings)):
            print_json(each.public())
    else:
        rows = ([*_cells(each), _WAITING.get(each.stage)] for each in asyncio.run(measure_lag(settings)))
        print_table(("stage", "events", "seconds", "what waits there"), rows)


def _quiet_settings() -> "Settings":
    import logging

    from rumen.settings import load_settings

    # aiokafka logs each plain login, and each connection that fails.
    logging.disable(logging.ERROR)
    return load_settings()


def _show_status(found: "Status", settings: "Settings") -> None:
    rows = [(in_words(check.stage), "ok" if check.ok else "PROBLEM", check.detail) for check in found.stages]
    if found.excluded_projects is not None:
        rows.append(("writes", "", ", ".join(found.writes).replace("stamp", "stamp (mark sessions as read)") or "none"))
        rows.append(("excluded", "", ", ".join(found.excluded_projects) or "none"))
        if pending := [name for name in settings.exclude_projects if name not in found.excluded_projects]:
            fix = "Run `rumen up`, or restart the workers, with this RUMEN_EXCLUDE_PROJECTS."
            rows.append(("excluded", "not yet", f"{', '.join(pending)}. {fix}"))
    for state, backlog in (("waiting", found.waiting), ("on hold", found.parked), ("failed", found.failed)):
        for each in backlog[:_REASONS_SHOWN]:
            rows.append((state, f"{each.count:,}", f"{in_words(each.stage)}: {each.reason}"))
        if rest := sum(each.count for each in backlog[_REASONS_SHOWN:]):
            rows.append((state, f"{rest:,}", "for other reasons, which --json lists"))
    print_table(("stage", "state", "detail"), rows)
    if found.failed:
        say("`rumen failed --retry` tries failed work again.")
    if found.processes:
        say("")
        cells = ((each.name, each.state, each.pid, each.restarts) for each in found.processes)
        print_table(("process", "state", "pid", "restarts"), cells)


async def _time_left(settings: "Settings") -> str:
    import asyncio
    import time
    from datetime import timedelta

    from rumen.stream.monitor.lag import measure_lag, pace

    async def bulk() -> tuple[float, "Lag"]:
        return time.monotonic(), next(each for each in await measure_lag(settings) if each.stage == "bulk")

    then, before = await bulk()
    await asyncio.sleep(_TIMING_SECONDS)
    now, after = await bulk()
    rate, rows = pace(before, after, now - then)[0], after.events or 0
    left = f", at {rate:,.0f} a second: about {timedelta(seconds=round(rows / rate))} to go" if rate else ""
    return f"Bulk work has {rows:,} rows left{left}. `rumen wait` follows it."


def _cells(lag: "Lag") -> list[str]:
    return [in_words(lag.stage), "unknown" if lag.events is None else f"{lag.events:,}", f"{lag.seconds:,.1f}"]


async def _watch(settings: "Settings", *, as_json: bool) -> None:
    import asyncio
    import time
    from collections import deque
    from contextlib import nullcontext
    from datetime import timedelta

    from rich.live import Live
    from rich.table import Table
    from rich.text import Text

    from rumen.cli.output import printable, warn
    from rumen.stream.monitor.lag import measure_lag, pace

    samples: deque[tuple[float, list[Lag]]] = deque(maxlen=_SAMPLES_PER_RATE)
    live = Live(auto_refresh=False)

    def show() -> None:
        (then, before), (now, after) = samples[0], samples[-1]
        table = Table("stage", "events", "seconds", "events/s", "caught up in", box=None, pad_edge=False)
        for old, new in zip(before, after, strict=True):
            rate, left = pace(old, new, now - then)
            if as_json:
                print_json(new.public() | {"events_per_second": rate, "seconds_to_catch_up": left})
            eta = "" if left is None else str(timedelta(seconds=round(left)))
            table.add_row(*_cells(new), "" if rate is None else f"{rate:,.1f}", eta)
        if live.is_started:
            live.update(table, refresh=True)
        elif not as_json:
            live.console.print(table)

    with live if live.console.is_terminal and not as_json else nullcontext():
        while True:
            try:
                samples.append((time.monotonic(), await measure_lag(settings)))
                show()
            except NotRunningError as error:
                samples.clear()
                if live.is_started:
                    live.update(Text(printable(str(error))), refresh=True)
                else:
                    warn(str(error))
            await asyncio.sleep(_WATCH_SECONDS)
