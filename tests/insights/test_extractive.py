"""The notes here are model-written."""

import re
from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.insights.rules.extractive import Quoted, Span, lesson_text, quotations
from rumen.insights.rules.quotes import excerpt
from rumen.insights.rules.templates import outline, read

START = datetime(2026, 1, 13, 9, tzinfo=UTC)
REPORT = """Uploads hang behind the proxy

User Agent: Mozilla/5.0 (X11; Linux x86_64; rv:60.0) Gecko/20100101 Firefox/60.0

Steps to reproduce:
The office was moved to the second floor in the spring.
{code}
client.upload(file);
{code}
java.net.SocketTimeoutException: Read timed out
    at org.example.Uploader.send(Uploader.java:42)
The **workaround** is to raise `proxy_timeout`, see [the guide](https://example.org/guide).
"""
PIECES = st.sampled_from(["[", "#", "]", "[#deadbeef]", "deadbeef", "`", "{{", "}}", "\n", ". ", "it is so "])
MARKED_UP = st.sampled_from(
    [
        *(
            "always",
            "wrap",
            "the",
            "snippets",
            "is",
            "so.",
            "Fix:",
            "**Action:**",
            "\n",
            "\n\n",
            "\n- ",
            "\n# ",
            "必须。",
        ),
        *("<pre>", "</code>", "`<b>`", "**bold**", "_it_", "~~no~~", "{{x}}", "{code}", "&amp;", "[#deadbeef]"),
        *("[guide](https://example.org/a/b)", "https://example.org/c?d=e", "![alt](x.png)"),
    ]
)
AWKWARD_TEXT = st.lists(PIECES | st.text(max_size=8), max_size=25).map("".join)


def insight(*texts, projects=("shop", "ledger"), total=None, days_apart=40):
    shown = [
        Quoted(
            UUID(f"{n + 1}" * 32),
            projects[n % len(projects)],
            START + timedelta(n * days_apart),
            text,
            read(outline(text), {}).text,
        )
        for n, text in enumerate(texts)
    ]
    return lesson_text(shown, Span(total or len(shown), projects, START, shown[-1].created_at))


def test_it_opens_with_the_remedy_and_then_tells_each_incident():
    assert insight(
        "A retried webhook charged a customer twice. Always store the event id and skip duplicates.",
        "One webhook shipped two parcels. We now store each event id and skip the duplicates.",
    ) == (
        "“Always store the event id and skip duplicates” [#11111111]. "
        "Seen twice across shop and ledger, between 13 Jan and 22 Feb 2026. "
        "In shop on 13 Jan: “A retried webhook charged a customer twice” [#11111111]. "
        "In ledger on 22 Feb: “One webhook shipped two parcels” [#22222222]."
    )


@pytest.mark.parametrize(
    ("options", "opening"),
    [
        ({"projects": ["shop"], "days_apart": 0}, "twice in shop, on 13 Jan 2026. First"),
        ({"projects": ["shop"], "days_apart": 365}, "13 Jan 2026 and 13 Jan 2027. On 13 Jan 2026"),
        ({"projects": list("abcdefg"), "total": 1200}, "1,200 times across a, b, c and 4 other projects, "),
    ],
)
def test_it_says_how_often_where_and_when(options, opening):
    assert opening in insight("The disk is full.", "The disk filled up again.", **options)


def test_a_report_is_quoted_without_its_form_or_trace():
    text = insight(REPORT, "Large uploads hang until we raise proxy_timeout.")
    assert "On 13 Jan: “Uploads hang behind the proxy”".lower() in text.lower()
    assert not re.search("Mozilla|Steps|Socket|second floor", text)


def test_tags_and_code_are_quoted_as_they_stand_and_labels_are_not():
    remedy = "Always wrap snippets in `<pre>` and <code>, as in `ok ? a : b`"
    assert insight(f"Snippets\n**Action:** {remedy}.", "The snippets lost their spacing.").startswith(f"“{remedy}” [#1")


@pytest.mark.parametrize(
    ("written", "quoted"),
    [
        ("[Always label the `rows[0]` button.]", "Always label the `rows[0]` button"),
        ("Always label the button.]", "Always label the button"),
        ("Always label the button of rows[0]", "Always label the button of rows[0]"),
        ("[ui] Always label the button of rows[0]", "[ui] Always label the button of rows[0]"),
    ],
)
def test_a_templates_brackets_are_not_quoted(written, quoted):
    assert f"“{quoted}” [#1" in insight(written, "The button had no label.")


def test_the_shared_sentence_is_found_among_others():
    rambling = "Lunch was late on this day. The logo is blue. The cache was stale after a deploy. It rained."
    assert "“The cache was stale after a deploy” [#1" in insight(rambling, "A deploy left a stale cache.")


def test_a_repeated_sentence_is_quoted_once_and_cited_twice():
    text = insight("Pin the versions in the lockfile.", "pin the versions in the lockfile")
    assert text.lower().count("lockfile") == 1
    assert text.endswith("as above [#22222222].")


def test_the_opposite_of_a_sentence_is_no_repeat():
    assert "do not squash" in insight("We do squash our commits.", "We do not squash our commits.")


def test_chinese_is_split_into_sentences():
    text = insight("今天天气很好。数据库连接池耗尽了。", "午饭吃了面条。连接池又耗尽，必须释放连接。")
    assert {"数据库连接池耗尽了", "连接池又耗尽，必须释放连接"} <= set(quotations(text))


def test_a_wrapped_sentence_is_quoted_whole():
    wrapped = "The nightly import ran out of memory when it read the whole of the\nfile into a list."
    assert "the whole of the file into a list”" in insight(wrapped, "The import is out of memory again.")


def test_an_excerpt_prefers_the_remedy_when_room_is_short():
    assert excerpt(REPORT, 125) == (
        "Uploads hang behind the proxy. "
        "The **workaround** is to raise `proxy_timeout`, see [the guide](https://example.org)."
    )
    assert "second floor" in excerpt(REPORT, 500)


def test_a_long_sentence_is_cut_between_words_or_else_between_characters():
    assert excerpt("The scheduler drops overlapping jobs", 24) == "The scheduler drops…"
    assert excerpt("数据库连接池耗尽了", 5) == "数据库连…"


def test_a_text_with_no_prose_is_its_own_excerpt():
    assert excerpt("$ make\n$ make test", 50) == "$ make $ make test"


@settings(derandomize=True, deadline=None)
@given(st.lists(AWKWARD_TEXT, min_size=2, max_size=4), st.lists(AWKWARD_TEXT, min_size=1, max_size=6))
def test_it_is_one_paragraph_whose_only_citations_are_its_sources(texts, projects):
    text = insight(*texts, projects=projects)
    assert set(re.findall(r"\[\s*#(.{0,9})", text)) == {f"{n + 1}" * 8 + "]" for n in range(len(texts))}
    assert text.splitlines() == [text]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.lists(MARKED_UP, min_size=3, max_size=70).map(" ".join), min_size=2, max_size=4))
def test_what_stands_between_quotation_marks_is_the_cited_sources_own_text(texts):
    for quoted, cited in re.findall(r"“([^”]*)”…? \[#(\d)", insight(*texts)):
        assert quoted in " ".join(texts[int(cited) - 1].split())


@settings(derandomize=True, deadline=None)
@given(AWKWARD_TEXT, st.integers(0, 120))
def test_an_excerpt_keeps_to_its_limit_and_holds_no_citation(text, limit):
    assert len(excerpt(text, limit)) <= limit
    assert "[#" not in excerpt(text, limit)
