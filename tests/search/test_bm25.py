import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.search.bm25 import MOST_TERMS, TERM_SPACE, document_weights, query_weights


def number(word):
    (term,) = document_weights(word)
    return term


def weight(word, text):
    return document_weights(text)[number(word)]


def test_term_numbers_never_change_since_they_are_stored():
    assert number("postgres") == 910_777_856


def test_repeats_count_for_less_and_less():
    once, twice, thrice = (weight("kafka", "kafka " * n + "broker " * (9 - n)) for n in (1, 2, 3))
    assert 0 < thrice - twice < twice - once


def test_a_term_weighs_less_in_a_longer_text():
    assert weight("kafka", "kafka " + "broker " * 200) < weight("kafka", "kafka broker")


def test_only_a_first_line_that_is_set_apart_counts_as_a_title():
    assert weight("kafka", "kafka\n\nbroker") > weight("broker", "kafka\n\nbroker")
    assert weight("kafka", "kafka\nbroker") == weight("broker", "kafka\nbroker")


def test_a_word_that_any_note_may_have_weighs_little():
    assert weight("decided", "decided kafka") < weight("kafka", "decided kafka") / 2


def test_a_huge_vocabulary_is_cut_to_fit_and_keeps_its_frequent_terms():
    weights = document_weights(" ".join(map(str, range(20_000))) + " kafka kafka")
    assert len(weights) <= MOST_TERMS
    assert number("kafka") in weights


def test_a_rare_term_outweighs_a_common_one():
    query = query_weights(document_weights("kafka broker"), {number("kafka"): 2, number("broker"): 900}, 1000)
    assert query[number("kafka")] > 10 * query[number("broker")] > 0


def test_what_the_only_two_memories_share_still_counts():
    query = query_weights(document_weights("kafka broker"), {number("kafka"): 2, number("broker"): 1}, 2)
    assert query[number("kafka")] > 0.75 * query[number("broker")]


def test_a_text_without_terms_is_an_empty_query():
    assert query_weights(document_weights("the ... of"), {}, 0) == {}


@settings(derandomize=True, deadline=None)
@given(st.text(), st.integers(0, 10**7), st.data())
def test_a_query_scores_one_against_its_own_text_whatever_the_counts(text, documents, data):
    weights = document_weights(f"{text} kafka")
    frequencies = {term: data.draw(st.integers(0, 10**7)) for term in weights}
    query = query_weights(weights, frequencies, documents)
    assert sum(query[term] * weights[term] for term in weights) == pytest.approx(1)
    assert all(1 <= term <= TERM_SPACE and query[term] > 0 for term in weights)
