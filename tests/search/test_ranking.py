import math
from uuid import UUID

from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.search.ranking import hybrid_score, rank

SCORES = st.tuples(st.none() | st.floats(-1, 1), st.floats(0, 3))


def order(*scores):
    return [hit.id.int for hit in rank([(UUID(int=n), *each) for n, each in enumerate(scores)])]


def test_meaning_and_wording_together_beat_either_alone():
    assert order((0.8, 0.0), (0.7, 0.5), (0.2, 0.7)) == [1, 0, 2]


def test_a_text_without_a_vector_competes_on_its_wording():
    assert order((0.5, 0.1), (None, 0.4), (None, 0.05)) == [1, 0, 2]


def test_an_undefined_cosine_counts_as_no_vector():
    assert hybrid_score(math.nan, 0.3) == hybrid_score(None, 0.3)


def test_keyword_scores_past_one_still_order_the_hits():
    assert order((None, 1.1), (None, 1.6)) == [1, 0]


@settings(derandomize=True, deadline=None)
@given(st.lists(SCORES, max_size=12), st.randoms())
def test_order_and_scores_depend_on_neither_arrival_nor_the_other_candidates(scores, random):
    candidates = [(UUID(int=n), *each) for n, each in enumerate(scores + scores)]
    ranked = rank(candidates)
    assert ranked == rank(random.sample(candidates, len(candidates)))
    assert [hit.score for hit in ranked] == sorted((rank([each])[0].score for each in candidates), reverse=True)
    assert all(0 <= hit.score <= 1 for hit in ranked)
