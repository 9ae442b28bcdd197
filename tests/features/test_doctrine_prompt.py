from uuid import UUID

import pytest

from rumen.features.doctrine.draft import qualifies
from rumen.features.doctrine.prompt import DoctrineReply, checked
from rumen.search.types import Document
from tests.support.notes import WEBHOOKS
from tests.support.review import day

A, B, C = "aaaaaaaa", "bbbbbbbb", "cccccccc"
SHOWN = [
    Document(UUID(key * 4), "memory", "", "shop", day(n), WEBHOOKS[n], space="default")
    for n, key in enumerate((A, B, C))
]


def verdict(**changes):
    fields = {
        "key": "0",
        "verdict": "kitchen",
        "title": "Idempotent handlers",
        "doctrine_text": "Expect every event twice.",
        "evidence": [{"id": B, "gist": "A retry doubled a shipment"}],
    }
    return checked(DoctrineReply(**fields | changes), SHOWN)


def test_evidence_is_dated_from_its_memory_and_limits_are_kept():
    evidence = [{"id": f"[#{B}]", "gist": "A retry", "date": "1999-01-01"}, {"id": "dddddddd", "gist": "Invented"}]
    text = verdict(evidence=evidence, title="Long " * 99, trigger_hints=["", *"abcdefghijk"]).text
    assert text.evidence == [{"date": "2026-03-02", "gist": f"A retry [#{B}]"}]
    assert (len(text.title) <= 200, text.trigger_hints) == (True, list("abcdefgh"))


@pytest.mark.parametrize(
    "changes",
    [
        {"title": " "},
        {"doctrine_text": ""},
        {"doctrine_text": "It first happened on 2025-07-04."},
        {"doctrine_text": 'As you wrote, "never trust a webhook".'},
        {"doctrine_text": "Expect it twice [#dddddddd]."},
        {"evidence": []},
        {"evidence": [{"id": A, "gist": WEBHOOKS[0]}]},
        {"verdict": "split", "groups": [[A, B, C]]},
        {"verdict": "split", "groups": [[A], [B]]},
        {"verdict": "split", "groups": [[A, B], [B, C]]},
    ],
)
def test_an_empty_invented_or_copied_draft_is_not_taken(changes):
    assert verdict(**changes) is None


def test_a_real_date_or_quotation_passes():
    assert verdict(doctrine_text="On 2026-03-02 “a retried webhook shipped two parcels”.").text


def test_a_split_drops_unknown_ids():
    parts = verdict(verdict="split", groups=[[A, "dddddddd"], [B, C], []]).parts
    assert parts == [[SHOWN[0].id], [SHOWN[1].id, SHOWN[2].id]]


@pytest.mark.parametrize(
    ("projects", "days_apart", "title", "expected"),
    [
        ("aab", 0, "", True),
        ("ab", 30, "", False),
        ("aaa", 10, "", False),
        ("aaa", 11, "", True),
        ("aaa", 11, "Duplicate webhook\n\n", False),
        ("aab", 11, "Duplicate webhook\n\n", True),
    ],
)
def test_which_groups_are_put_to_the_model(projects, days_apart, title, expected):
    members = [
        Document(
            UUID(int=n),
            "memory",
            "",
            project,
            day(n * days_apart),
            title + WEBHOOKS[n],
            source_type="bug_fix",
            space="default",
        )
        for n, project in enumerate(projects)
    ]
    assert qualifies(members) == expected
