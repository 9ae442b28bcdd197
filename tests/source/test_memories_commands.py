"""`rumen import`, `export`, `remember` and `forget` as a script would call them. The memories are model-written."""

import gzip
import json
from uuid import uuid4

# Import only looks at whether a key is set.
WITH_KEY = {"ANTHROPIC_API_KEY": "made-up"}


def stored(site):
    return [row["content"] for row in site.sql("SELECT content FROM memory_items ORDER BY created_at")]


def test_bad_lines_are_named_and_the_rest_load(site, rumen, tmp_path):
    notes = tmp_path / "notes.jsonl"
    notes.write_text('{"content": "one"}\n{"content": "marker\n{"content": "two", "created_at": "01/02/2024"}\n')
    done = rumen("import", notes, "-", "--json", stdin=gzip.compress(b'[{"content": "three"}, {"content": "one"}]'))
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["added"], summary["copies"], summary["bad"]) == (2, 2, 1, 2)
    assert f"{notes}, line 2: not valid JSON" in done.stderr
    assert f"{notes}, line 3: created_at is ambiguous" in done.stderr
    assert "marker" not in done.stdout + done.stderr
    assert stored(site) == ["one", "three"]


def test_a_missing_file_stops_the_import_before_it_starts(site, rumen, tmp_path):
    many = "".join(f'{{"content": "note {number}"}}\n' for number in range(5000))
    done = rumen("import", "-", tmp_path / "absent.jsonl", stdin=many)
    assert (done.returncode, stored(site)) == (2, [])
    assert "absent.jsonl: No such file" in done.stderr


def test_with_a_key_a_mnestra_export_needs_consent_before_anything_loads(site, rumen, tmp_path):
    plain, export = tmp_path / "plain.jsonl", tmp_path / "export.jsonl"
    plain.write_text("".join(f'{{"content": "note {number}"}}\n' for number in range(2500)))
    export.write_text(json.dumps({"id": str(uuid4()), "content": "one", "is_active": True, "archived": False}))

    refused = rumen("import", plain, export, env=WITH_KEY)
    assert (refused.returncode, stored(site)) == (2, [])
    assert "privacy tags" in refused.stderr
    assert "--yes" in refused.stderr

    site.ok("import", export, "--yes", env=WITH_KEY)
    assert stored(site) == ["one"]
    assert "1 already there" in site.ok("import", export), "with no key there is nothing to ask"
    assert "1 already there" in site.ok("import", "-", stdin=site.ok("export"), env=WITH_KEY), "ours keeps tags"


def test_remember_export_and_forget(site, rumen):
    options = ["--project", "shop", "--category", "technical", "--type", "decision", "--tag", "a", "--tag", "b"]
    memory_id = site.ok("remember", "-", *options, stdin="使用连接池\n").strip()
    again = rumen("remember", "使用连接池", "--project", "shop")
    assert (again.returncode, again.stdout.strip()) == (0, memory_id)
    assert "already there" in again.stderr

    assert site.json("forget", memory_id[:8]) == [{"id": memory_id, "changed": True}]
    site.insert("elsewhere")
    site.insert("long ago", project="shop", created_at="2020-01-01")
    (row,) = site.json("export", "--project", "shop", "--since", "31 Jan 2024")
    expected = {"id": memory_id, "content": "使用连接池", "category": "technical", "source_type": "decision"}
    assert row.items() >= (expected | {"privacy_tags": ["a", "b"], "archived": True}).items()


def test_export_reads_a_store_that_was_never_attached(site, rumen):
    site.insert("one")
    site.sql("DROP SCHEMA rumen CASCADE")
    assert [row["content"] for row in site.json("export")] == ["one"]
    assert "rumen attach" in rumen("remember", "two").stderr


def test_a_filter_that_matches_nothing_is_not_taken_for_an_empty_store(site):
    assert "No insights yet" in site.ok("insights")
    assert "leave out a filter" in site.ok("insights", "--project", "Billing")
