import random

import pytest

from rumen.text.notes import SECTION_CHARACTERS, read_note

NOTE = """---
aliases:
  - First Alias
up: "[[Home]]"
---
Intro with [[Plain]], [[Folder/Deep#Heading|a label]], ![[Picture.png]] and [[#Local]].

## Table

| a | [[Escaped\\|label]] | [text](../Other%20Note.md#x) | [web](https://example.com/a.md) |

```
# no heading, and [[No Link]]
```
"""


@pytest.mark.parametrize(
    "content", [NOTE.encode(), NOTE.replace("\n", "\r\n").encode("utf-8-sig"), NOTE.encode("utf-16")]
)
def test_reads_names_links_and_sections(content):
    note = read_note("a/b/Title.md", content)
    assert note.names == ["Title", "First Alias"]
    assert note.addresses == ["a/b/title", "b/title", "first alias", "title"]
    assert note.links == ["a/other note", "escaped", "folder/deep", "home", "picture.png", "plain"]
    assert [section.partition("\n")[0] for section in note.sections] == ["Title", "Title > Table"]
    assert "aliases: First Alias" in note.sections[0]


@pytest.mark.parametrize("matter", ["a: [", "just words", "- a list", "[" * 5_000, "a: *nowhere", "? [a]\n: b", "\x01"])
def test_broken_front_matter_is_text(matter):
    note = read_note("Title.md", f"---\n{matter}\n---\nThe body.".encode())
    assert note.names == ["Title"]
    assert "The body." in "".join(note.sections)


def test_a_heading_alone_and_properties_alone_are_kept():
    assert "Zebra crossing" in "".join(read_note("T.md", b"# Zebra crossing\n## Part\nText").sections)
    assert read_note("T.md", b"---\nalias: One, Two\n---").names == ["T", "One", "Two"]
    assert read_note("T.md", b"").sections == ["T"]


@pytest.mark.parametrize("seed", range(10))
def test_cutting_loses_no_word(seed):
    rng = random.Random(seed)
    words = [f"w{number}" for number in range(2_000)]
    text = "".join(word + rng.choices([" ", "\n", "\n\n", "\n# "], [200, 5, 2, 1])[0] for word in words)
    sections = read_note("T.md", text.encode()).sections
    assert set(words) <= set(" ".join(sections).split())
    assert all(len(section.partition("\n\n")[2]) <= SECTION_CHARACTERS for section in sections)


def test_nested_properties_are_text_too():
    note = read_note("A.md", b"---\nmeta:\n  owner: Thistlewood\n  seen: [{by: Ana}, Ben]\n---\nNumbers to follow.\n")
    assert note.sections == ["A\n\nNumbers to follow.\n\nmeta: owner: Thistlewood, by: Ana, seen: Ben"]
