"""The commands, on a table that is not Mnestra's."""

import json
import re

from tests.attach.libraries import create, examined
from tests.attach.stores import Mnestra
from tests.attach.test_mapping_files import NOTES, write
from tests.support.site import Site

KEY = "sk-ant-" + "api03-Zx81kQ7vLmN4pR2sT6uW9yB3dF5gH0jK"


def fill(site, *payloads):
    create(site, "mem0", "mem0")
    site.sql("INSERT INTO mem0 (payload) SELECT jsonb_array_elements(%s::jsonb)", [json.dumps(payloads)])


def is_untouched(site):
    return site.value("SELECT to_regnamespace('rumen')") is None and not site.settings.home.exists()


def test_attach_shows_the_rows_safely_before_it_asks_and_then_says_what_to_run(outside):
    fill(
        outside,
        {"user_id": "ann lee", "data": f"\x1b[2JThe key\nis {KEY}", "created_at": "2024-03-01T10:00:00+00:00"},
        {"user_id": "ann lee", "data": f"<private>diagnosis{' and so on' * 20}</private> {'long ' * 99}"},
        {"agent_id": "bot", "data": "Deploys go out on Tuesdays"},
        {"user_id": "cy", "data": "Bygone", "expiration_date": "2020-01-01"},
        {"user_id": "cy", "data": "Confidential", "project": "legal"},
    )
    outside.env["RUMEN_EXCLUDE_PROJECTS"] = "legal"
    asked = outside.run("attach")
    assert (asked.returncode, is_untouched(outside)) == (2, True)
    for words in ("5 rows: 3 memories in 2 spaces", "space ann lee | project global | 2024-03-01", "space agent=bot"):
        assert words in asked.stdout
    assert "The key is [redacted]" in asked.stdout
    assert not re.search(f"\x1b|{KEY[7:]}|diagnosis|Bygone|Confidential|cron|(long ){{20}}", asked.stdout)
    assert "recall boosts and --writes stay off" in outside.ok("doctor")

    done = outside.run("attach", "--yes", "--json")
    source = json.loads(done.stdout)["source"]
    assert (source["name"], source["rows"], source["memories"], source["spaces"]) == ("mem0", 5, 3, 2)
    assert {row["key"]["id"] for row in source["sample"]} < {str(row["id"]) for row in outside.sql("TABLE mem0")}
    assert KEY[7:] not in done.stdout
    assert "rumen insights --space 'ann lee' --follow" in done.stderr
    assert "Nothing is indexed in the space `anne`" in outside.run("insights", "--space", "anne").stderr


def test_a_wrong_mapping_or_a_write_changes_nothing(outside, tmp_path):
    outside.sql(NOTES)
    for options, words in [
        ([write(tmp_path, text='"bdy"').rename(tmp_path / "bad.toml")], "bad.toml, line 2"),
        ([write(tmp_path), "--writes", "links"], "never writes to public.notes"),
    ]:
        refused = outside.run("attach", "--yes", "--source", *options)
        assert (refused.returncode, is_untouched(outside)) == (2, True)
        assert words in refused.stderr


def test_a_mapping_stays_until_another_is_given(outside, tmp_path):
    outside.sql(NOTES)
    fill(outside)
    path = write(tmp_path, space=None)
    assert "all rows are in the one space `default`" in outside.ok("attach", "--yes", "--source", path)
    path.unlink()
    assert "public.notes, read as notes.toml, has 2 rows: 2 memories in 1 space" in outside.ok("attach", "--yes")

    path.write_text(outside.ok("doctor", "--print-mapping") + 'space = "owner"\n')
    changed = outside.ok("attach", "--yes", "--source", path)
    assert "and changes space." in changed
    assert examined(outside).facts.mapped.survey.totals.spaces == 2
    assert examined(outside, None, "notes").facts.mapped.replaces is None

    [problem] = examined(outside, "mnestra").problems
    assert "rumen detach --purge" in problem.fix
    outside.sql("DROP TABLE public.notes")
    [problem] = examined(outside).problems
    assert "public.notes, which Rumen reads, is not there" in problem.detail


def test_a_preset_prints_with_no_database(outside):
    del outside.env["DATABASE_URL"]
    assert 'table = "ai.agno_memories"' in outside.ok("doctor", "--source", "agno", "--print-mapping")


def test_the_fixes_for_pgvector_rights_and_row_security_work_as_printed(outside, shared_servers):
    store = Mnestra(shared_servers, Site(dict(outside.env), outside.folder))
    other = store.add_role("application")
    try:
        create(outside, "agno", '"Notes"', "ai")
        outside.sql(
            f"""DROP EXTENSION vector; INSERT INTO ai."Notes" (memory) VALUES ('"One"');
            ALTER TABLE ai."Notes" OWNER TO {other}, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"""
        )
        problems = examined(store.site).problems
        assert {each.check for each in problems} == {"pgvector", "rights", "schema rights", "row security"}
        for problem in problems:
            outside.sql(" ".join(re.findall(r"(?:ALTER TABLE|GRANT|CREATE EXTENSION) [^;]+;", problem.fix)))
        assert store.site.json("attach", "--yes")[0]["source"]["memories"] == 1
    finally:
        for role in store.roles:
            outside.sql(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")
