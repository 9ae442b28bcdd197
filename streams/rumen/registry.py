"""Every pass that a worker runs. Hooks run in this order, and purges in the reverse."""

from importlib import import_module

from rumen.engine.plugin import Pass

_MODULES = (
    "features.memories.feature",
    "insights.synthesize",
    "engine.paid.gate",
    "engine.sweep",
    "features.sessions.feature",
    "features.inbox.feature",
    "features.reinforce.feature",
    "insights.borrowings",  # Before doctrine, which erases the text that this compares.
    "features.doctrine.feature",
    "features.questions.feature",
    "features.writeback.feature",
    "features.graph.feature",
    "insights.searchable",
    "engine.pieces",
    "features.delivery.feature",  # After questions, which it announces.
    "features.vault.feature",
    "features.embedder_change.feature",
    "engine.retention",
    "engine.rule_versions",
    "engine.replay",
    "engine.remask",
    "insights.reweigh",
)

PASSES: tuple[Pass, ...] = tuple(import_module(f"rumen.{name}").PASS for name in _MODULES)
FEEDS = {feed.name: feed for each in PASSES for feed in each.feeds}
DUTIES = [duty for each in PASSES for duty in each.duties]
CAPTURED_TABLES = [feed.table for feed in FEEDS.values()]
ABILITIES = [ability for each in PASSES for ability in each.abilities]
SHARED_TABLES = [name for each in PASSES for name in each.shared_tables]
REDOS = {redo.name: redo for each in PASSES for redo in each.redos}
