"""The notes here are model-written."""

import json
from collections import Counter
from importlib.resources import files
from itertools import product
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.passes.worth import THRESHOLDS, confidence, might_connect, strength, worth_telling
from rumen.search.bm25 import document_weights, query_weights
from rumen.search.ranking import Candidate, Ranked, rank
from rumen.text.noise import noise_reason

LOCAL = THRESHOLDS["local"]


def hits(*scores):
    return [Ranked(UUID(int=n), score, score, score) for n, score in enumerate(scores)]


def told(ranked, insight_of=None):
    return [hit.id.int for hit in worth_telling(ranked, LOCAL, insight_of)]


def insights_by_keywords(texts):
    """The members of each insight, after the texts have arrived in order in a store with no embedder."""
    stored, frequencies, insight_of = {}, Counter(), {}
    for place, text in enumerate(texts):
        signal, weights = UUID(int=place), document_weights(text)
        frequencies.update(weights.keys())
        query = query_weights(weights, frequencies, place + 1)
        ranked = rank(
            Candidate(earlier, None, sum(query[term] * other.get(term, 0) for term in query))
            for earlier, other in stored.items()
        )
        if found := [hit.id for hit in worth_telling(ranked, THRESHOLDS["none"], insight_of)]:
            insight = next((insight_of[each] for each in found if each in insight_of), signal)
            insight_of = dict.fromkeys([*found, signal], insight) | insight_of
        stored[signal] = weights
    return sorted(
        sorted(member.int for member in insight_of if insight_of[member] == insight)
        for insight in set(insight_of.values())
    )


def test_in_an_empty_store_only_the_floor_decides():
    assert (told([]), told(hits(0.3)), told(hits(0.5))) == ([], [], [0])


def test_a_score_that_stands_out_among_notes_does_not_in_a_crowded_subject():
    assert told(hits(0.55, 0.5, *[0.15] * 20)) == [0, 1]
    assert told(hits(0.55, 0.5, *[0.45] * 20)) == []


def test_near_copies_connect_however_many_there_are_and_few_are_told():
    assert told(hits(*[0.9] * 50)) == [0, 1, 2]


def test_the_members_of_a_known_pattern_do_not_drown_its_next_instance():
    ranked = hits(*[0.55] * 30, *[0.2] * 20)
    assert told(ranked) == []
    assert told(ranked, {hit.id: UUID(int=99) for hit in ranked[:30]}) == [0, 1, 2]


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
def test_two_memories_alone_connect_by_subject_and_not_by_grammar(notes):
    assert insights_by_keywords(notes[:2]) == [[0, 1]]
    assert insights_by_keywords(notes[2:]) == []


def test_sixty_tellings_of_one_lesson_make_one_insight():
    parts = product(
        ["The connection pool ran dry", "We exhausted the connection pool", "The pool leaked connections"],
        ["in the billing worker", "during the import", "at peak", "in the report job", "after a deploy"],
        ["because an exception skipped the release.", "since exceptions never released a connection."],
        ["Release it in a finally block.", "Close connections in finally."],
    )
    assert insights_by_keywords(map(" ".join, parts)) == [list(range(60))]


def test_the_sample_yields_its_patterns_and_nothing_else():
    lines = (files("rumen.local") / "sample.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [json.loads(line)["content"] for line in lines]
    texts = [text for text in texts if not noise_reason(text)]
    subjects = ["webhook", "UTC", "container logs", "CONCURRENTLY", "squash", "restore", "explicit timeout"]
    patterns = [[n for n, text in enumerate(texts) if subject in text] for subject in subjects]
    assert insights_by_keywords(texts) == sorted(patterns)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.none() | st.floats(-1, 1), st.floats(0, 2)), max_size=15),
    st.sampled_from(list(THRESHOLDS.values())),
)
def test_looking_forward_never_rules_out_a_hit_that_would_be_told(scores, thresholds):
    ranked = rank(Candidate(UUID(int=n), *each) for n, each in enumerate(scores))
    for hit in worth_telling(ranked, thresholds):
        assert might_connect(hit.similarity, hit.keyword / 2, thresholds)
        assert thresholds.floor <= strength(hit) <= 1


def test_looking_forward_rules_out_the_unrelated():
    assert not might_connect(0.3, 0.05, LOCAL)
    assert not might_connect(None, 0.05, LOCAL)


def test_confidence_rises_with_closeness_repetition_projects_and_time():
    plain = confidence([0.5], 1, 0)
    assert confidence([0.7], 1, 0) > plain
    assert confidence([0.5, 0.5], 1, 0) > plain
    assert confidence([0.5], 2, 0) > plain
    assert confidence([0.5], 1, 30) > plain


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1)), st.integers(0, 500), st.floats(-1, 10**5))
def test_confidence_stays_in_its_range(similarities, projects, days):
    assert 0.15 <= confidence(similarities, projects, days) <= 1
