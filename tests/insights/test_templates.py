"""The notes here are model-written."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.insights.rules.templates import outline, read

FOOTER = "Filed by the night shift assistant for later review"


def readings(*texts):
    counts = Counter(shape for text in texts for shape in outline(text).shapes)
    return [read(outline(text), counts) for text in texts]


@pytest.mark.parametrize(
    "form",
    [
        "Merge pull request #{n} from dev/{word}-work\n\nImprove the {word} layout on narrow phones",
        "Bump {word} from 1.{n}.0 to 1.{n}.1\n\nBumps [{word}](https://example.org/{word}) from 1.{n}.0 to 1.{n}.1.",
        "Nightly cellar inventory number {n} finished and was signed off by the usual checker.",
        "Inventur Nummer {n} für Lager {word} wurde ohne Befund abgeschlossen.",
    ],
)
def test_a_form_is_learned_from_the_store_whatever_its_words(form):
    notes = [form.format(n=n, word=word) for n, word in enumerate(["pine", "maple", "birch"])]
    assert [each.is_routine for each in readings(*notes)] == [True] * 3


def test_a_sentence_is_no_template_until_it_recurs():
    assert not readings("Nightly cellar inventory number 1 finished and was signed off.")[0].is_routine


@pytest.mark.parametrize("text", ["Update README.md", "Fixed a typo.", "Release 2.3.0", "Fix typo in docs"])
def test_a_slight_headline_is_routine_from_the_first(text):
    assert readings(text)[0].is_routine


@pytest.mark.parametrize(
    "text",
    [
        "Never log tokens",
        "Quote shell variables.",
        "use pnpm, not npm",
        "The disk is full",
        "Strip the Authorization header on cross-origin redirects",
        "连接池耗尽了，必须释放连接。",
        "Stripe retries webhooks for 3 days.",
    ],
)
def test_a_short_lesson_counts_however_often_it_is_copied(text):
    assert not any(each.is_routine for each in readings(*[text] * 20))


@pytest.mark.parametrize(
    "text", ["Is vegetarian", "Gets migraines after red wine", "User recently adopted a beagle", "Maria got a new cat"]
)
def test_a_fact_about_a_person_is_no_headline(text):
    assert not readings(text)[0].is_headline


def test_a_lesson_in_a_template_counts_and_loses_its_labels_and_footer():
    cases = [
        ("The pool ran dry.", "Close connections."),
        ("The cache was stale.", "Purge it."),
        ("Mail bounced.", "Sign it."),
    ]
    notes = [f"Incident {n} report\nCause: {cause}\n**Fix:** {fix}\n\n{FOOTER}" for n, (cause, fix) in enumerate(cases)]
    first = readings(*notes)[0]
    assert (first.text, first.is_routine) == ("The pool ran dry.\nClose connections.", False)


def test_an_opening_is_kept_unless_the_store_uses_it_as_a_label():
    assert readings("Postgres: build indexes concurrently.")[0].text.startswith("Postgres: ")


def test_advice_that_a_few_notes_share_is_no_footer():
    notes = [f"The {name} job hung overnight.\nAlways set a timeout." for name in "abcdefghij"]
    assert readings(*notes[:4])[0].text.endswith("Always set a timeout.")
    assert "timeout" not in readings(*notes)[0].text


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(st.sampled_from("ab 1:*`[]()\n\r.é必"), max_size=40), min_size=1, max_size=5))
def test_every_own_line_stands_in_the_note(texts):
    for text, reading in zip(texts, readings(*texts), strict=True):
        assert all(line in text for line in reading.text.split("\n"))
