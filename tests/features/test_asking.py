from uuid import uuid4

import pytest

from rumen.features.questions.rules import question_for
from rumen.search.types import Document
from rumen.text.disagreement import disagreement
from tests.support.notes import WEBHOOKS
from tests.support.review import EXPIRED, ROTATION, TABS, day


def kind_of(texts, source_type="bug_fix", days_apart=10):
    notes = [
        Document(uuid4(), "memory", "", "ops", day(n * days_apart), text, source_type=source_type, space="default")
        for n, text in enumerate(texts)
    ]
    asking = question_for(notes, {note.id: note.text for note in notes})
    return asking and asking.kind


@pytest.mark.parametrize(
    "pair",
    [
        TABS,
        ("We deploy on Fridays.", "We don't deploy on Fridays."),
        ("Use Redis instead of Memcached as the cache.", "Use Memcached rather than Redis as the cache."),
        ("Mock the database in unit tests.", "Stop mocking the database in unit tests."),
    ],
)
def test_one_note_refuses_what_the_other_holds(pair):
    assert disagreement(*pair)
    assert disagreement(*reversed(pair))


@pytest.mark.parametrize(
    "pair",
    [
        ("Never deploy on Fridays.", "We do not deploy on Fridays."),
        ("Store timestamps in UTC, never local time.", "Store timestamps in UTC and show them in local time."),
        ("Cache the product page.", "Do not cache the checkout page."),
        ("I have never tested the alarm.", "They asked when we tested the alarm, and the answer is never."),
    ],
)
def test_agreement_or_another_subject_is_no_disagreement(pair):
    assert not disagreement(*pair)


@pytest.mark.parametrize(
    ("texts", "options", "kind"),
    [
        (TABS, {"source_type": "decision"}, "disagreement"),
        (TABS, {}, None),
        (EXPIRED, {}, "recurring"),
        (EXPIRED[:2], {}, None),
        (EXPIRED, {"days_apart": 1}, None),
        (WEBHOOKS[:3], {}, None),
        ([text + " More of the report." * 40 for text in EXPIRED], {}, None),
        (ROTATION, {}, "open"),
        (ROTATION, {"days_apart": 1}, None),
        ([*ROTATION, "Rotated the database password."], {}, None),
    ],
)
def test_what_raises_a_question(texts, options, kind):
    assert kind_of(texts, **options) == kind
