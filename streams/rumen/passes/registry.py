"""Every pass that a worker runs."""

from rumen.passes import (
    borrowings,
    derived,
    doctrine,
    episodes,
    gate,
    generations,
    graph,
    links,
    memories,
    promote,
    questions,
    reinforce,
    remasking,
    retention,
    rules,
    sessions,
    sweep,
    synthesize,
    vault,
    writeback,
)
from rumen.passes.context import Pass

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
    derived.PASS,
    vault.PASS,
    generations.PASS,
    retention.PASS,
    rules.PASS,
    remasking.PASS,
)

FEEDS = {feed.name: feed for each in PASSES for feed in each.feeds}
DUTIES = [duty for each in PASSES for duty in each.duties]
