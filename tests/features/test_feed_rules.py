import json
import math
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.features.inbox.rules import InboxVerdict, Rejection, duplicate_among, kept_of, screen
from rumen.features.inbox.types import Proposal, Twin
from rumen.features.reinforce.rules import Use, boost_for
from rumen.text.transcripts import substance
from tests.support.site import settings_from

USUAL = settings_from({"RUMEN_HOME": "/nonexistent"})
COUNTS = st.integers(0, 10**6)


@pytest.mark.parametrize(
    ("use", "earlier", "original"),
    [
        (Use(1, 1, 0, 0), 1.0, 1.040),
        (Use(5, 5, 2, 0), 1.0, 1.264),
        (Use(20, 10, 4, 15), 1.2, 1.402),
        (Use(200, 100, 50, 0), 2.0, 2.0),
        (Use(8, 0, 0, 120), 1.5, 1.259),
    ],
)
def test_the_boost_is_the_target_that_the_original_moved_halfway_to(use, earlier, original):
    assert (earlier + boost_for(use, USUAL)) / 2 == pytest.approx(original, abs=0.001)


@settings(derandomize=True)
@given(COUNTS, COUNTS, COUNTS, st.floats(allow_nan=False))
def test_a_boost_is_bounded_rises_with_citations_and_falls_to_one(recalls, uncited, cited, days):
    surfaced = uncited + cited + 1
    boost = boost_for(Use(recalls, surfaced, cited, days), USUAL)
    assert 1 <= boost_for(Use(recalls, surfaced, cited, days + 1), USUAL) <= boost
    assert boost <= boost_for(Use(recalls, surfaced, cited + 1, days), USUAL) <= 2
    assert {boost_for(Use(recalls, surfaced, cited, idle), USUAL) for idle in (230, math.inf)} == {1}


def proposal(text="A rule.", agent="claude-web", hint=None, metadata="{}"):
    return Proposal(UUID(int=1), "", "", "open", agent, hint, text, len(text) if text else 300_000, metadata)


@pytest.mark.parametrize(
    ("fields", "audit"),
    [
        ({"text": " \n"}, {"check": "empty-after-redaction"}),
        ({"text": "<private>never closed"}, {"check": "empty-after-redaction"}),
        ({"text": "a " * 2001, "agent": "cli"}, {"check": "text-over-4000", "length": 4001}),
        ({"text": None}, {"check": "text-over-4000", "length": 300_000}),
        ({"metadata": json.dumps({"a": "b" * 8185})}, {"check": "metadata-over-8192", "length": 8193}),
        ({"metadata": "[" * 4000 + "]" * 4000}, {"check": "metadata-unreadable"}),
        ({"metadata": "[" * 40 + "]" * 40}, {"check": "metadata-unreadable"}),
        ({"metadata": "9" * 400 + ".5"}, {"check": "metadata-unreadable"}),
    ],
)
def test_what_is_too_large_or_empty_is_oversize(fields, audit):
    assert screen(proposal(**fields)) == Rejection("oversize", audit)


def test_only_web_agents_may_propose():
    assert screen(proposal(agent="claude")) == Rejection("invalid-source-agent", {"source_agent_seen": "claude"})


@pytest.mark.parametrize(("hint", "project"), [(None, "global"), (" ", "global"), ("p" * 129, "global"), (" a ", "a")])
def test_the_project_is_the_hint_if_that_is_usable(hint, project):
    assert screen(proposal(hint=hint, metadata=json.dumps({"a": "b" * 8184}))).project == project


@pytest.mark.parametrize(
    ("similarity", "reason"),
    [(0.879, None), (math.nan, None), (0.88, "near-duplicate"), (0.95, "near-duplicate"), (0.951, "duplicate")],
)
def test_the_closest_memory_decides_what_is_a_duplicate(similarity, reason):
    found = duplicate_among([Twin(UUID(int=1), 0.5), Twin(UUID(int=2), similarity)])
    assert (found and found.reason) == reason


def test_a_verdict_cannot_choose_a_type_outside_the_six():
    kept = kept_of(InboxVerdict(key="0", verdict="kitchen", rationale="a " * 400, suggested_source_type="doctrine"))
    assert (kept["source_type"], len(kept["rationale"])) == ("fact", 500)


def test_a_transcript_keeps_only_what_was_said():
    lesson = "The lock was held across the network call, so every worker stalled."
    summary = f"Session with 42 messages.\n\n[user] hi\n[assistant] {lesson}\n[user] thanks!\n[assistant] {lesson}"
    assert substance(summary) == lesson


def test_a_prose_summary_is_kept_whole():
    prose = "We found that 3 messages were lost on restart.\nThe queue now acknowledges after the write."
    assert substance(prose) == prose
