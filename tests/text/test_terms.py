import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.text.terms import is_weak, terms


def test_words_are_stemmed_and_stop_words_left_out():
    assert terms("The workers were retrying, and it didn't help") == ["worker", "retri", "help"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Café", "cafe"),
        ("STRASSE", "Straße"),
        ("ｒｅｄｉｓ", "Redis"),
        ("Łódź", "lodz"),
        ("ОШИБКА", "ошибка"),
        ("ﾃﾞｰﾀ", "データ"),
        ("كَتَبَ", "كتب"),
        ("data\u00adbase", "database"),
        ("maxRetryCount", "MAX_RETRY_COUNT"),
    ],
)
def test_spellings_of_one_word_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("连接池", "数据库连接池耗尽了"),
        ("锁", "表被锁住了"),
        ("redis", "我们用Redis做缓存"),
        ("プール", "接続プールが枯渇した"),
        ("서버", "서버가 멈췄다"),
        ("หมดอายุ", "ใบรับรองหมดอายุแล้ว"),
        ("सर्वर", "आज सर्वर बंद था।"),
        ("failover", "TestZKFailoverController hangs"),
        ("postgresql", "We run PostgreSQL."),
        ("timeout", "set rpc.read_timeout"),
        ("3.5.1", "upgrade jquery-3.5.1."),
    ],
)
def test_a_word_is_found_inside_a_text(word, text):
    assert set() < set(terms(word)) <= set(terms(text))


@pytest.mark.parametrize(("one", "other"), [("3.5.1", "3.1.5"), ("ガス", "カス"), ("काम", "कम")])
def test_different_words_stay_apart(one, other):
    assert set(terms(one)) != set(terms(other))


def test_the_redaction_marker_is_no_term():
    assert terms("key=[redacted]token") == ["key", "token"]


def test_grammar_and_single_characters_are_weak_and_subjects_are_not():
    assert all(map(is_weak, terms("decided für wurde 因为 ました 池")))
    assert not any(map(is_weak, [*terms("Postgres Zertifikat"), "连接"]))


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_composed_and_decomposed_text_give_the_same_terms(text):
    assert terms(unicodedata.normalize("NFD", text)) == terms(text)
    assert all(term and term.split() == [term] for term in terms(text))
