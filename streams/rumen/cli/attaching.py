"""Attaching and detaching as their user meets them: the plan, the questions, and this home's part."""

import asyncio
import logging
import os
import sys
from collections.abc import Callable, Sequence
from typing import get_args

import typer
from rich.console import Console

from rumen.cli.attach_plan import show_next_steps, show_plan, show_rows, source_as_json
from rumen.cli.moments import moment
from rumen.cli.output import confirm, print_json, say, warn
from rumen.cli.words import in_words
from rumen.db.connection import connect
from rumen.db.urls import connection_parts
from rumen.errors import BadInputError, RumenError
from rumen.local import control, saved
from rumen.local.stack import check_outside_urls
from rumen.ops.attach import attachment
from rumen.ops.attach.checks import Diagnosis, about_cron, lacks
from rumen.ops.attach.doctor import Examination, Facts, Mapped, examine
from rumen.ops.attach.estimate import backfill_cost
from rumen.ops.attach.queries import Installation, installation
from rumen.ops.attach.sources.choosing import SourceRequest
from rumen.registry import ABILITIES
from rumen.setting_sources import list_text
from rumen.settings import Settings, Write, load_settings
from rumen.stream.capture.provision import start_capture

# These describe one store, and must not pass from it to the next that the home serves.
_PER_STORE = {"RUMEN_REPLICATION_URL": "replication_url", "RUMEN_NAMESPACE": "namespace", "RUMEN_WRITES": "writes"}


def settings_for_store() -> Settings:
    """The settings, less any that `.env` holds for another store than the one that the shell names."""
    settings = load_settings()
    # aiokafka logs each attempt to reach a broker.
    logging.disable(logging.ERROR)
    if not settings.outside_url("DATABASE_URL") or _is_saved(settings):
        return settings
    stale = {field for variable, field in _PER_STORE.items() if not os.environ.get(variable)}
    if "DATABASE_URL" not in saved.read(settings.home):
        stale.discard("replication_url")  # The embedded store has no use for one.
    return settings.model_copy(update={field: Settings.model_fields[field].default for field in stale})


def _is_saved(settings: Settings) -> bool:
    kept = saved.read(settings.home)
    url = kept.get("DATABASE_URL") or kept.get("SUPABASE_DB_URL")
    return url is not None and _label(url) == _label(settings.url("DATABASE_URL"))


def _label(url: str) -> str:
    """With the user, by which a shared pooler tells its projects apart."""
    parts = {"user": "", "host": "localhost", "port": "5432", "dbname": ""} | connection_parts(url)
    return "{user}@{host}:{port}/{dbname}".format_map(parts)


def _outside_settings() -> Settings:
    settings = settings_for_store()
    if not settings.outside_url("DATABASE_URL"):
        raise BadInputError(
            "DATABASE_URL names no outside store. Set it to the URL of the Postgres that holds your memories. "
            "Rumen's own database needs only `rumen up`, and `rumen down --purge` deletes it."
        )
    return settings


def show_findings(findings: Sequence[Diagnosis], tell: Callable[[str], None] = say) -> None:
    # Not a table, which would break a fix across lines and spoil it for pasting.
    for finding in findings:
        check = in_words(finding.check).replace("pass ", "feature ")
        tell(f"{finding.status:8} {check}: {finding.detail}")
        if finding.fix:
            tell(f"{'':8} Fix: {finding.fix}")


def refuse_problems(examination: Examination) -> None:
    if problems := examination.problems:
        checks = list(dict.fromkeys(each.check for each in problems))
        error = BadInputError if "mapping" in checks else RumenError
        raise error(f"Fix this first: {', '.join(checks)}. Nothing was changed.")


def run_attach(
    request: SourceRequest, since_text: str | None, writes_text: str | None, *, yes: bool, as_json: bool
) -> None:
    tell = warn if as_json else say
    since = moment("--since", since_text)
    settings = _outside_settings()
    if writes_text is not None:
        settings = settings.model_copy(update={"writes": _parse_writes(writes_text)})
    check_outside_urls(settings)

    examination = asyncio.run(examine(settings, since, request))
    show_findings(examination.problems, warn)
    refuse_problems(examination)
    facts = examination.facts
    assert facts is not None
    if facts.mapped:
        _refuse_writes(settings, facts.mapped, "--writes" if writes_text is not None else "RUMEN_WRITES")
    notable = [each for each in examination.findings if each.status != "ok" and each.check not in ("cron", "passes")]
    show_findings(notable, tell)
    namespace = attachment.choose_namespace(
        settings.namespace if settings.namespace != "rumen" or os.environ.get("RUMEN_NAMESPACE") else None,
        facts.installation.namespace if facts.installation else None,
        facts.server.database_oid,
    )
    settings = settings.model_copy(update={"namespace": namespace})
    cost = backfill_cost(settings, facts.embedder, facts.memories)
    if facts.mapped:
        show_rows(facts.mapped, tell)
    show_plan(_label(settings.url("DATABASE_URL")), settings, facts, cost, tell)
    writes: list[str] = [name for name in settings.writes or () if name != "none"]
    if writes_text is None and not yes and not facts.mapped and sys.stdin.isatty():
        writes = _offer_writes(facts, writes)
    nothing = "none, ever" if facts.mapped else "none. Rumen records what it would do"
    tell(f"Writes to your tables: {', '.join(writes) or nothing}.")
    confirm("Attach?", yes=yes)

    values = _to_save(settings) | {"RUMEN_WRITES": ",".join(writes) or "none"}
    asyncio.run(attachment.attach(settings, facts, since))
    tell(f"Attached. The settings are saved in {saved.write(settings.home, values)}; API keys are not.")
    _apply_to_this_process(values)
    flowing = _start_flow(load_settings())
    if not facts.mapped:
        show_findings([each for each in about_cron(facts.cron_jobs, writes) if each.status != "ok"], tell)
    show_next_steps(facts.mapped, tell, flowing=flowing)
    if as_json:
        source = source_as_json(facts.mapped)
        print_json({"namespace": namespace, "source": source, "writes": writes, "backfill": cost, "flowing": flowing})


def _refuse_writes(settings: Settings, mapped: Mapped, asked_by: str) -> None:
    if set(settings.writes or ()) - {"none"}:
        raise BadInputError(
            f"{asked_by} does not apply, since Rumen never writes to {mapped.mapping.table}. Leave {asked_by} out."
        )


def _parse_writes(text: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(part.strip() for part in text.split(",") if part.strip()))
    if not set(names) <= {*get_args(Write), "none"}:
        raise BadInputError(f"--writes takes none, or any of {', '.join(get_args(Write))}, separated by commas.")
    return names


def _offer_writes(facts: Facts, allowed: Sequence[str]) -> list[str]:
    return [
        ability.name
        for ability in ABILITIES
        if ability.write
        and not lacks(ability, facts.tables)
        and typer.confirm(f"May Rumen {ability.write} ({ability.name})?", ability.name in allowed, err=True)
    ]


def _to_save(settings: Settings) -> dict[str, str | None]:
    optional = {
        "RUMEN_KAFKA_URL": settings.outside_url("RUMEN_KAFKA_URL"),
        "RUMEN_CONNECT_URL": settings.outside_url("RUMEN_CONNECT_URL"),
        "RUMEN_EMBEDDER": settings.embedder,
        "RUMEN_EXCLUDE_PROJECTS": list_text(settings.exclude_projects),
    }
    return {
        "DATABASE_URL": settings.url("DATABASE_URL"),
        "RUMEN_REPLICATION_URL": settings.replication_url.get_secret_value() if settings.replication_url else None,
        "RUMEN_NAMESPACE": settings.namespace,
    } | {name: value for name, value in optional.items() if value}


def _apply_to_this_process(values: dict[str, str | None]) -> None:
    for name in _PER_STORE:
        if os.environ.get(name) and os.environ.pop(name) != values[name]:
            warn(f"{name} in this shell differs from the saved value, and overrides it. Unset it.")


def _start_flow(settings: Settings) -> bool:
    """False if that has to wait for `rumen up`."""
    if control.is_running(settings):
        control.start(settings)
    elif settings.outside_url("RUMEN_CONNECT_URL"):
        try:
            with Console(stderr=True).status("Starting the connector"):
                asyncio.run(start_capture(settings))
        except RumenError as error:
            raise RumenError(
                f"{error}\nConnect has to reach the store, and have its password in RUMEN_DATABASE_PASSWORD. "
                "Then run `rumen attach` again."
            ) from None
    else:
        return False
    return True


def run_detach(*, purge: bool, yes: bool, as_json: bool) -> None:
    tell = warn if as_json else say
    settings = _outside_settings()
    installed = asyncio.run(_installation(settings))
    if installed is None:
        tell("Rumen is not set up in this database, so there is nothing to remove.")
        return print_json({"detached": False, "purged": []}) if as_json else None
    settings = settings.model_copy(update={"namespace": installed.namespace or settings.namespace})
    if purge:
        tell(f"A purge of {_label(settings.url('DATABASE_URL'))} comes to this:")
        for line in asyncio.run(attachment.purge(settings, preview=True)):
            tell(f"  {line}")
        confirm("Detach, and remove all that for good?", yes=yes)

    if not asyncio.run(attachment.detach(settings)) and settings.outside_url("RUMEN_CONNECT_URL"):
        warn(f"Kafka Connect did not remove the connector {settings.namespace}. It can read nothing: delete it there.")
    tell("Detached: no slot and no publication are left.")
    purged = asyncio.run(attachment.purge(settings)) if purge else []
    if control.serves(settings) and control.stop(settings):
        tell("The local stack is stopped.")
    if purge and _is_saved(settings):
        path = saved.write(settings.home, dict.fromkeys(["DATABASE_URL", *_PER_STORE]))
        tell(f"{path} no longer names the store.")
    if as_json:
        return print_json({"detached": True, "purged": purged})
    return say("Purged." if purge else "Rumen's tables stay. `rumen attach` resumes; `--purge` removes them.")


async def _installation(settings: Settings) -> Installation | None:
    async with connect(settings) as conn:
        return await installation(conn)
