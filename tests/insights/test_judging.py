"""The rule for which memories belong together, on a store with no embedder. The notes here are model-written."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import product
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.insights.rules.appraisal import confidence, kind_of
from rumen.insights.rules.groups import Groups
from rumen.insights.rules.judging import judge, shortlist
from rumen.insights.rules.similarity import profile
from rumen.insights.rules.templates import outline
from rumen.insights.rules.thresholds import THRESHOLDS, might_stand_out, thresholds_for
from rumen.insights.types import Membership, Pattern
from rumen.search.bm25 import document_weights, query_weights
from rumen.search.ranking import rank
from rumen.search.types import Match, Statistics
from rumen.text.noise import noise_reason
from tests.support.notes import UNRELATED

LOCAL = THRESHOLDS["local"]
SIGNAL = UUID(int=999)


def standing_out(scores, *, one_pattern=0, documents=2):
    matches = [Match(UUID(int=n), "p", score) for n, score in enumerate(scores)]
    groups = Groups.of([Membership(each.id, UUID(int=998), 1, False, False) for each in matches[:one_pattern]])
    return [each.id.int for each in shortlist(SIGNAL, "p", matches, groups, LOCAL, documents).standing_out]


def grouped(texts, projects=None, apart=()):
    """The members of each pattern, after the texts have arrived in order."""
    stored, counts, users, groups = {}, Counter(), defaultdict(set), Groups()
    for place, text in enumerate(texts):
        signal, project, weights = UUID(int=place), projects[place] if projects else "p", document_weights(text)
        counts.update([*weights, *outline(text).shapes])
        for term in weights:
            users[term].add(project)
        query = query_weights(weights, counts, place + 1)
        ranked = rank(
            (key, None, sum(query[term] * other.get(term, 0) for term in query))
            for key, (_, _, other) in stored.items()
        )
        stored[signal] = (text, project, weights)
        matches = [Match(hit.id, stored[hit.id][1], hit.score) for hit in ranked]
        listed = shortlist(signal, project, matches, groups, THRESHOLDS["none"], place + 1)
        statistics = Statistics(counts, {term for term in users if len(users[term]) > 1}, place + 1)
        profiles = {key: profile(*stored[key][:2], None, statistics) for key in listed.compared}
        pairs = [(UUID(int=one), UUID(int=other)) for one, other in apart]
        if strengths := judge(listed, profiles, groups, THRESHOLDS["none"], pairs).strengths:
            assert all(0 < strength <= 1 for strength in strengths.values())
            groups.unite(strengths, signal)
    return sorted(sorted(member.int for member in members) for members in groups.members.values())


def test_in_an_empty_store_only_the_floor_decides_and_it_rises_with_the_store():
    assert (standing_out([]), standing_out([0.3]), standing_out([0.5])) == ([], [], [0])
    assert standing_out([0.5], documents=1000) == []


def test_a_score_that_stands_out_among_notes_does_not_in_a_crowded_subject():
    assert standing_out([0.55, 0.5, *[0.15] * 20]) == [0, 1]
    assert standing_out([0.55, 0.5, *[0.45] * 20]) == []


def test_near_copies_connect_however_many_there_are():
    assert standing_out([0.9] * 50) == [0, 1, 2]


def test_the_members_of_a_known_pattern_do_not_drown_its_next_instance():
    scores = [*[0.55] * 30, *[0.2] * 20]
    assert (standing_out(scores), standing_out(scores, one_pattern=30)) == ([], [0, 1, 2])


@pytest.mark.parametrize("projects", [None, "ab"])
@pytest.mark.parametrize(
    "notes",
    [
        (
            "The certificate expired on Sunday and nobody noticed. We now monitor its expiry date.",
            "Outage because a certificate had expired, so the expiry date is monitored.",
            "Decided to use Postgres for billing.",
            "Decided to use Tailwind for styling.",
        ),
        (
            "Das Zertifikat ist am Wochenende abgelaufen. Wir überwachen jetzt das Ablaufdatum.",
            "Ausfall, weil das Zertifikat abgelaufen war. Das Ablaufdatum wird jetzt überwacht.",
            "Wir haben uns für die neue Schrift entschieden, weil sie auf der Seite nicht stört.",
            "Wir haben die Besprechung auf den Montag verschoben, weil der Kunde nicht da ist.",
        ),
        (
            "数据库连接池耗尽，因为出错后连接没有关闭。必须释放连接。",
            "连接池又耗尽了：发生错误时数据库连接没有释放。",
            "我们决定使用新的字体，因为没有问题。",
            "我们决定推迟会议，因为没有时间。",
        ),
    ],
    ids=["English", "German", "Chinese"],
)
def test_two_memories_alone_connect_by_subject_and_not_by_grammar(notes, projects):
    assert grouped(notes[:2], projects) == [[0, 1]]
    assert grouped(notes[2:], projects) == []


@pytest.mark.parametrize("projects", [None, [f"p{n % 12}" for n in range(60)]])
def test_sixty_tellings_of_one_lesson_make_one_insight(projects):
    parts = product(
        ["The connection pool ran dry", "We exhausted the connection pool", "The pool leaked connections"],
        ["in the billing worker", "during the import", "at peak", "in the report job", "after a deploy"],
        ["because an exception skipped the release.", "since exceptions never released a connection."],
        ["Release it in a finally block.", "Close connections in finally."],
    )
    assert grouped(list(map(" ".join, parts)), projects) == [list(range(60))]


@pytest.mark.parametrize("projects", [None, [f"p{n}" for n in range(20)]])
def test_a_chain_of_neighbours_does_not_drift_into_one_insight(projects):
    words = [f"{one}{other}x" for one, other in product(["ka", "lo", "mu", "ne", "pi", "ro"], "bdfgjkmnpqtv")]
    # Each shares three quarters of its words with the next, and nothing with the fourth from it.
    chain = [f"We saw {' '.join(words[2 * n : 2 * n + 8])}." for n in range(20)]
    found = grouped(chain, projects)
    assert found
    assert max(group[-1] - group[0] for group in found) < 10


def test_what_is_enough_across_projects_is_not_within_one():
    notes = [
        *UNRELATED,
        "The redirect handler forwarded the Authorization header to a mirror on another origin, leaking tokens.",
        *(f"Our {thing} supplier closes early in August." for thing in ("paper", "coffee")),
        "Strip the Authorization header whenever a redirect leaves the origin; proxies log whatever they receive, "
        "and the audit flagged it during spring.",
    ]
    pair = [len(UNRELATED), len(notes) - 1]
    assert pair in grouped(notes, [*"x" * (len(notes) - 1), "y"])
    assert pair not in grouped(notes)


def test_what_the_model_has_parted_stays_apart():
    notes = ["Always pin the base image by digest.", "Always pin each base image by its digest."]
    for projects in (None, "ab"):
        assert (grouped(notes, projects), grouped(notes, projects, apart=[(0, 1)])) == ([[0, 1]], [])


def test_the_sample_yields_its_patterns_and_nothing_else():
    lines = (files("rumen.local") / "sample.jsonl").read_text(encoding="utf-8").splitlines()
    notes = [each for each in map(json.loads, lines) if not noise_reason(each["content"])]
    texts = [each["content"] for each in notes]
    subjects = ["webhook", "UTC", "container logs", "CONCURRENTLY", "squash", "restore", "explicit timeout"]
    patterns = [[n for n, text in enumerate(texts) if subject in text] for subject in subjects]
    assert grouped(texts, [each["project"] for each in notes]) == sorted(patterns)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.none() | st.floats(-1, 1), st.floats(0, 2)), max_size=15))
def test_looking_forward_never_rules_out_a_match_that_stands_out(scores):
    ranked = rank((UUID(int=n), *each) for n, each in enumerate(scores))
    for place in standing_out([hit.score for hit in ranked]):
        assert might_stand_out(ranked[place].similarity, ranked[place].keyword / 2, LOCAL)


def test_looking_forward_rules_out_the_unrelated():
    assert not might_stand_out(0.3, 0.05, LOCAL)
    assert not might_stand_out(None, 0.05, LOCAL)


def test_the_setting_moves_both_leads():
    doubled = thresholds_for("local", 2 * LOCAL.lead)
    assert (doubled.lead, doubled.lesson_lead) == pytest.approx((2 * LOCAL.lead, 2 * LOCAL.lesson_lead))


@pytest.mark.parametrize(
    ("projects", "days", "titles", "contradicts", "kind"),
    [
        ("ab", 0, "xy", False, "lesson"),
        ("aa", 30, "xy", False, "lesson"),
        ("aa", 1, "xy", False, "duplicate"),
        ("aa", 30, "xx", False, "duplicate"),
        ("ab", 30, "xx", False, "lesson"),
        ("aa", 1, "xy", True, "change"),
    ],
)
def test_one_event_told_twice_is_no_lesson(projects, days, titles, contradicts, kind):
    dates = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(n) for n in (0, days)]
    pattern = Pattern(SIGNAL, SIGNAL, None, "lesson", False, [], 0, [], [], list(projects), dates, [])
    assert kind_of(pattern, titles, contradicts=contradicts) == kind


def test_confidence_puts_any_fair_lesson_across_projects_above_a_perfect_repeat():
    fair = confidence([0.6, 0.6], 2, "lesson")
    assert fair > confidence([1] * 50, 1, "lesson") > confidence([1] * 50, 1, "duplicate")
    assert min(confidence([0.7, 0.7], 2, "lesson"), confidence([0.6] * 3, 2, "lesson")) > fair
    assert confidence([0.6] * 3, 3, "lesson") > confidence([0.6] * 3, 2, "lesson")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1)), st.integers(0, 500), st.sampled_from(["lesson", "duplicate", "change"]))
def test_confidence_stays_in_its_range(strengths, projects, kind):
    assert 0.15 <= confidence(strengths, projects, kind) <= 1


def test_a_row_of_a_mapped_table_is_not_taken_for_a_headline():
    text, statistics = "Saw a physio about knee pain from marathon training", Statistics({}, set(), 1)
    readings = [profile(text, "global", None, statistics, kind).reading for kind in ("fact", "memory")]
    assert [each.is_headline for each in readings] == [True, False]
