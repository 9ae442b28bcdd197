"""Commands that run the pipeline, or wait for it."""

from typing import Annotated

import typer

from rumen.cli.output import AsJson, counted, print_json, say, warn
from rumen.cli.running import on_store
from rumen.errors import RumenError

app = typer.Typer()


@app.command(epilog="Example: rumen worker")
def worker() -> None:
    """Run one worker in the foreground. Start more to share the work."""
    import os

    import uvloop

    from rumen.logs import log_to_stderr
    from rumen.settings import load_settings
    from rumen.stream.worker import run_worker

    settings = load_settings()
    log_to_stderr()
    try:
        uvloop.new_event_loop().run_until_complete(run_worker(settings))
    except RumenError as error:
        warn(f"rumen: {error}")
        os._exit(error.exit_code)
    # An ordinary exit would wait for Faust's consumer thread, which may be stuck on a dead broker.
    os._exit(0)


@app.command(epilog="Example: rumen migrate")
def migrate(
    create_store: Annotated[
        bool, typer.Option("--create-store", help="Make the memory tables too, in an empty outside database.")
    ] = False,
    await_workers: Annotated[int, typer.Option(hidden=True)] = 0,
    as_json: AsJson = False,
) -> None:
    """Bring the tables, topics and connector up to this version. `rumen up` does this by itself."""
    import asyncio
    import logging

    from rumen.settings import load_settings
    from rumen.stream.capture import provision
    from rumen.stream.retry import retry_for

    settings = load_settings()
    # aiokafka logs each attempt to reach a broker that is still starting.
    logging.disable(logging.ERROR)

    async def run() -> list[str]:
        applied = await retry_for(lambda: provision.migrate_store(settings, create_store=create_store))
        await provision.start_capture(settings)
        await provision.retry_refusals(settings)
        await provision.await_workers(settings, await_workers)
        return applied

    applied = asyncio.run(run())
    if as_json:
        print_json({"applied": applied})
    else:
        say(f"Applied {counted(len(applied), 'migration')}. Changes are flowing.")


@app.command(epilog="Example: rumen import notes.jsonl && rumen wait && rumen insights")
def wait(
    timeout: Annotated[float | None, typer.Option(min=0, help="Give up after this many seconds.")] = None,
    as_json: AsJson = False,
) -> None:
    """Wait until every change so far has been handled or put on hold."""
    import time

    from rumen.cli.progress import progress_bar
    from rumen.db import workers
    from rumen.db.connection import Connection
    from rumen.ops.wait import until_handled
    from rumen.source.installing import misfit

    started = time.monotonic()

    async def run(conn: Connection) -> None:
        if problem := await misfit(conn):
            warn(str(problem))
        warned = bool(await workers.running(conn))
        with progress_bar() as progress:
            task, total, left = progress.add_task("Looking for unfinished work", total=None), 0, 0

            def show(count: int) -> None:
                nonlocal warned, total, left
                if count and not warned:
                    warn("Waiting for a worker, since none is running. Run `rumen up --detach --workers 1`.")
                    warned = True
                if count > left:
                    # Rows, model calls and vectors come in turn, each at its own pace.
                    progress.reset(task, total=(total := count))
                left = count
                progress.update(task, completed=total - left, description=f"{left:,} of {total:,} left")
                if count and timeout is not None and time.monotonic() - started > timeout:
                    raise RumenError(f"Gave up after {timeout:g} s, with {count:,} left. See `rumen status`.")

            await until_handled(conn, show)

    on_store(run)
    if as_json:
        print_json({"seconds": round(time.monotonic() - started, 3)})
    else:
        say("Everything has been handled.")
