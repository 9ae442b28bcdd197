"""The day's caps, as pure rules."""

from dataclasses import dataclass
from decimal import Decimal

from rumen.engine.totals import Totals
from rumen.settings import Settings

_NOTHING = Totals()


@dataclass(frozen=True)
class DailyCaps:
    most: Totals
    calls_setting: str
    """The setting that the cap on calls comes from."""


@dataclass
class Share:
    """One space's part of the day."""

    spent: Totals
    contested: bool
    """Whether the index holds another space."""
    refused_usd: dict[str, str]
    """For each lane, the worst-case cost of the last call that was refused to this space."""

    @property
    def held_back(self) -> Totals:
        """A space leaves as much of each cap as it has spent, so it takes half of what the others have not."""
        return self.spent if self.contested else _NOTHING


def caps_for(settings: Settings, *, soft: bool) -> DailyCaps:
    """Bulk work may use half of each cap, so that a backfill leaves room for live memories."""
    use_soft = soft and settings.max_llm_calls_soft < settings.max_llm_calls_hard
    calls = settings.max_llm_calls_soft if use_soft else settings.max_llm_calls_hard
    usd = settings.max_usd_per_day
    return DailyCaps(
        Totals(calls, calls // 2, usd, usd / 2),
        "RUMEN_MAX_LLM_CALLS_SOFT" if use_soft else "RUMEN_MAX_LLM_CALLS_HARD",
    )


def charge(calls: int, usd: Decimal, *, live: bool) -> Totals:
    return Totals(calls, 0 if live else calls, usd, Decimal(0) if live else usd)


def refusal(spent: Totals, more: Totals, caps: DailyCaps, held_back: Totals = _NOTHING) -> str | None:
    """Why `more` cannot be spent today, if it cannot. `held_back` is that of the spender's `Share`."""
    after, most = spent + more, caps.most
    lifts = "it goes on at 00:00 UTC, or with a higher"
    if more.calls and after.calls > most.calls:
        return f"today's {most.calls} model calls are used; {lifts} {caps.calls_setting}"
    if more.usd and after.usd > most.usd:
        return f"too little of today's ${most.usd} is left for another call; {lifts} RUMEN_MAX_USD_PER_DAY"
    if more.bulk_calls and after.bulk_calls > most.bulk_calls:
        return f"bulk work has used its half of today's {most.calls} model calls; {lifts} {caps.calls_setting}"
    if more.bulk_usd and after.bulk_usd > most.bulk_usd:
        return f"bulk work has too little left of its half of today's ${most.usd}; {lifts} RUMEN_MAX_USD_PER_DAY"
    most -= held_back
    if (more.calls and after.calls > most.calls) or (more.bulk_calls and after.bulk_calls > most.bulk_calls):
        return f"this space has used its share of today's model calls; {lifts} {caps.calls_setting}"
    if (more.usd and after.usd > most.usd) or (more.bulk_usd and after.bulk_usd > most.bulk_usd):
        return f"this space has used its share of today's dollars; {lifts} RUMEN_MAX_USD_PER_DAY"
    return None
