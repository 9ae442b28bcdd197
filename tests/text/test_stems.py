import pytest
import Stemmer
from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.text.languages import languages_of, written_in
from rumen.text.stems import possible_stems, stems
from rumen.text.terms import terms
from tests.support.languages import INFLECTED
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS


@pytest.mark.parametrize("language", INFLECTED)
def test_a_query_meets_another_form_of_each_of_its_words(language):
    text, query = INFLECTED[language]
    assert language in {name for _, name in languages_of(text)}
    assert not set(terms(query)) <= set(terms(text))
    possible = possible_stems(query)
    assert len(possible) == len(query.split())
    assert all(each & set(stems(text)) for each in possible.values())


@pytest.mark.parametrize(
    "text",
    [
        *UNRELATED,
        *WEBHOOKS,
        *TIME_ZONES,
        "Workers die randomly",
        "Take care!",
        "José fixed deploys",
        "Bump os.path, example.com, MIT, DES",
        "We met at the café before the talk.",
        "Limit: 500 requests per second",
        "数据库连接池耗尽了",
        "",
    ],
)
def test_english_and_unstemmed_scripts_have_no_stems(text):
    assert stems(text) == []


def test_each_script_of_a_text_has_its_own_language():
    assert stems("The backups are called резервные копии here.") == ["russian:резервн", "russian:коп"]


def test_every_stemmer_is_installed():
    scripts = ("Latin", "Cyrillic", "Arabic", "Devanagari", "Greek", "Armenian", "Tamil", "Hebrew")
    assert {name for script in scripts for name in written_in(script)} <= set(Stemmer.algorithms())


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_a_text_as_a_query_has_all_of_its_own_stems(text):
    assert set(stems(text)) <= set().union(*possible_stems(text).values())
