"""Health, lag and counters in Prometheus' text format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from rumen.features.delivery.tallies import DELAY_BOUNDS, Tallies
from rumen.settings import Settings
from rumen.stream.monitor.health import Health, examine

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


async def exposition(settings: Settings) -> bytes:
    """The body of `/metrics`. A service that is away shows as unhealthy, and its figures are left out."""
    return generate_latest(_HealthCollector(await examine(settings), settings))


@dataclass
class _HealthCollector(Collector):
    health: Health
    settings: Settings

    def collect(self) -> Iterator[Metric]:
        health, settings = self.health, self.settings
        yield _by("stage", "healthy", "1 if the stage is well.", {each.stage: each.ok for each in health.checks})
        events = {lag.stage: lag.events for lag in health.lags if lag.events is not None}
        yield _by("stage", "lag_events", "Events waiting.", events)
        seconds = {lag.stage: lag.seconds for lag in health.lags}
        yield _by("stage", "lag_seconds", "Age of the oldest waiting event.", seconds)
        if (store := health.store) is None:
            return
        yield from counters(store.tallies)
        yield _gauge("workers", "Workers that are ready.", sum(worker.ready for worker in store.workers))
        for stage, meaning in (
            ("parked", "Work that waits for a key, budget or time."),
            ("failed", "Work that needs a retry."),
        ):
            yield _gauge(stage, meaning, sum(each.events for each in health.waiting(stage)))
        paused = {role: role in store.pauses for role in ("writer", "embedder")}
        yield _by("role", "provider_paused", "1 while the provider's last request has failed.", paused)
        yield _gauge("spend_calls", "Model calls this UTC day.", store.spent.calls)
        yield _gauge("spend_usd", "Dollars this UTC day.", store.spent.usd)
        caps = {"soft": settings.max_llm_calls_soft, "hard": settings.max_llm_calls_hard}
        yield _by("cap", "cap_calls", "The daily caps on model calls.", caps)
        yield _gauge("cap_usd", "The daily cap in dollars.", settings.max_usd_per_day)
        yield _gauge("retained_wal_bytes", "WAL that the replication slot keeps on disk.", store.gauges.wal_bytes)
        if (left := store.gauges.wal_bytes_left) is not None:
            yield _gauge("wal_headroom_bytes", "WAL that may yet be kept before the slot is lost.", left)


def counters(tallies: Tallies) -> Iterator[Metric]:
    """The labels that are known start at 0, so that Prometheus sees their first rise."""
    for name, label, known, meaning in (
        ("memories", "outcome", ("done", "skipped"), "New and changed memories that workers have read."),
        ("insights", "event", ("created", "changed", "withdrawn"), "Events of insights."),
        ("calls", "pass", ("synthesize",), "Model calls."),
    ):
        family = CounterMetricFamily(f"rumen_{name}", meaning, labels=[label])
        for value, amount in (dict.fromkeys(known, 0.0) | tallies.get(name, {})).items():
            family.add_metric([value], amount)
        yield family
    delays = tallies.get("delays", {})
    buckets = [
        (str(bound).replace("inf", "+Inf"), sum(count for within, count in delays.items() if float(within) <= bound))
        for bound in DELAY_BOUNDS
    ]
    meaning = "From the commit of a live memory to its new insight."
    total = sum(tallies.get("delay_seconds", {}).values())
    yield HistogramMetricFamily("rumen_insight_delay_seconds", meaning, buckets=buckets, sum_value=total)


def _gauge(name: str, meaning: str, value: float | Decimal) -> Metric:
    return GaugeMetricFamily(f"rumen_{name}", meaning, float(value))


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"rumen_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], float(value))
    return family
