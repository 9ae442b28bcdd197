"""Every pass that a worker runs."""

from rumen.engine import retention, rule_versions, sweep
from rumen.engine.paid import gate
from rumen.engine.plugin import Pass
from rumen.features.doctrine import feature as doctrine
from rumen.features.embedder_change import feature as generations
from rumen.features.graph import feature as graph
from rumen.features.graph import feed as episodes
from rumen.features.inbox import feed as promote
from rumen.features.links import feature as links
from rumen.features.memories import feed as memories
from rumen.features.questions import feature as questions
from rumen.features.reinforce import feed as reinforce
from rumen.features.remasking import feature as remasking
from rumen.features.sessions import feed as sessions
from rumen.features.vault import watch as vault
from rumen.features.writeback import feed as writeback
from rumen.insights import borrowings, searchable, synthesize

PASSES: tuple[Pass, ...] = (
    memories.PASS,
    synthesize.PASS,
    gate.PASS,
    sweep.PASS,
    sessions.PASS,
    promote.PASS,
    reinforce.PASS,
    links.PASS,
    # Before doctrine, which erases the text that this compares.
    borrowings.PASS,
    doctrine.PASS,
    questions.PASS,
    writeback.PASS,
    episodes.PASS,
    graph.PASS,
    searchable.PASS,
    vault.PASS,
    generations.PASS,
    retention.PASS,
    rule_versions.PASS,
    remasking.PASS,
)

FEEDS = {feed.name: feed for each in PASSES for feed in each.feeds}
DUTIES = [duty for each in PASSES for duty in each.duties]
