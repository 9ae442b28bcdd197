"""A wrong mapping is refused with its line and a fix that works."""

import re

import pytest

from rumen.errors import BadInputError
from rumen.ops.attach.sources import files
from rumen.ops.attach.sources.choosing import SourceRequest
from tests.attach.libraries import examined

GOOD = {"table": '"notes"', "key": '["id"]', "text": '"body"', "space": '"owner"'}
NOTES = """
CREATE TABLE notes (id int PRIMARY KEY, body text, owner text, "Topic" text, made text, meta jsonb, tags text[]);
INSERT INTO notes (id, body, owner, made) VALUES (1, 'One', 'ann', '2024-01-01'), (2, 'Two', 'bo', 'hunter2')"""


def write(folder, **changes):
    """The changed field is on line 2."""
    fields = changes | {name: value for name, value in GOOD.items() if name not in changes}
    path = folder / "notes.toml"
    path.write_text("# Mine\n" + "".join(f"{name} = {value}\n" for name, value in fields.items() if value))
    return path


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"text": "body"}, "line 2: this is not TOML"),
        ({"text": '"""body'}, "line 5: this is not TOML"),
        ({"text": "[" * 5000}, "this is not TOML"),
        ({"spaces": '"owner"'}, "line 2: there is no field spaces. Did you mean space?"),
        ({"[source]\ntype": '"body"'}, "line 2: there is no field source."),
        ({"key": '"id"'}, 'line 2: key must list the key\'s columns, each once, as in: key = ["id"]'),
        ({"key": "[]"}, "line 2: key must"),
        ({"live": "true"}, "line 2: live must be an SQL expression in quotes"),
        ({"space": '" "'}, "line 2: space must"),
        ({"text": '"""\nlive = 1\n"""\nlive = 1'}, "line 5: live must"),
        ({"text": None}, "has no text. Add a line"),
        ({"text": f'"{"x" * 70_000}"'}, "is over 64 KiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_is_no_mapping(tmp_path, changes, words):
    with pytest.raises(BadInputError, match=re.escape(words)):
        files.read(write(tmp_path, **changes))


@pytest.mark.parametrize(("source", "words"), [("memo", "Did you mean mem0?"), ("gone.toml", "Cannot read")])
def test_a_source_that_does_not_exist(source, words):
    with pytest.raises(BadInputError, match=re.escape(words)):
        SourceRequest.of(source, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = write(tmp_path, text="'''\nbody\n|| 'é' '''")
    clean = files.read(path)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert files.read(path) == clean


WRONG = [
    ("table", "note", "there is no table note", "Did you mean public.notes?"),
    ("table", "recent", "is a view", "Name the table"),
    ("key", ["idd"], "has no column idd", "Did you mean id?"),
    ("key", ["id", "owner"], "no usable key", 'Write key = ["id"]'),
    ("text", "bdy", 'column "bdy" does not exist', "Did you mean body?"),
    ("project", "Topic", 'column "topic" does not exist', '"Topic"'),
    ("text", "meta -> 'text'", "gives jsonb", "->>"),
    ("created_at", "made", "gives text, where a timestamp", "::timestamptz"),
    ("live", "id", "gives integer", "condition"),
    ("text", "nope(body)", "function nope(text) does not exist", "Correct it"),
    ("text", "body, owner", "not a single", "one SQL expression"),
    ("text", "body) || (owner", "not a single", "one SQL expression"),
    ("text", "body END, CASE WHEN true THEN owner", "not a single", "one SQL expression"),
    ("text", "body END FROM notes; SELECT CASE WHEN true THEN 1", "not a single", "one SQL expression"),
    ("text", "body /*", "not a single", "one SQL expression"),
    ("text", "$1", "text", ""),
    ("text", "max(body)", "an aggregate", "subquery"),
    ("text", "lag(body) OVER ()", "a window function", "subquery"),
    ("text", "unnest(tags)", "a set-returning function", "subquery"),
    ("space", "(SELECT gen_random_uuid())", "volatile", "STABLE"),
    ("live", "random() < 2", "volatile", "STABLE"),
    ("created_at", "coalesce(made::date, CURRENT_DATE)", "reads the clock", "leave created_at out"),
    ("created_at", "body::timestamptz", "fails on every row (invalid datetime format)", "Correct it"),
]


def test_a_mapping_that_does_not_fit_its_table(outside, tmp_path):
    outside.sql(f"{NOTES}; CREATE VIEW recent AS TABLE notes")
    for field, value, detail, fix in WRONG:
        path = write(tmp_path, **{field: files.as_toml(value)})
        [problem] = examined(outside, path).problems
        assert problem.detail.startswith(f"{path}, line 2: "), value
        assert detail in problem.detail
        assert fix in problem.fix


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        ("", "code may be NULL"),
        ("CREATE UNIQUE INDEX ON t (code)", "code may be NULL"),
        ("ALTER TABLE t ALTER code SET NOT NULL", "no primary key or unique index"),
        ("ALTER TABLE t ALTER code SET NOT NULL; CREATE UNIQUE INDEX ON t (code) WHERE id > 0", "partial"),
        ("ALTER TABLE t ALTER code SET NOT NULL, ADD UNIQUE (code, id)", "only part"),
        ("ALTER TABLE t ALTER code SET NOT NULL, ADD UNIQUE (code)", "not the table's replica identity"),
        ("ALTER TABLE t ADD PRIMARY KEY (code) DEFERRABLE", "deferrable"),
        ("ALTER TABLE t ADD PRIMARY KEY (code), REPLICA IDENTITY FULL", "not the table's replica identity"),
        ("ALTER TABLE t ADD PRIMARY KEY (code), SET UNLOGGED", "unlogged"),
    ],
)
def test_the_fix_for_a_key_works_as_printed(outside, tmp_path, change, detail):
    outside.sql(f"CREATE TABLE t (id int, code text, body text, owner text); {change}")
    path = write(tmp_path, key='["code"]', table='"t"')
    [problem] = examined(outside, path).problems
    assert detail in problem.detail
    outside.sql(problem.fix)
    assert examined(outside, path).problems == []


def test_a_key_of_another_type(outside, tmp_path):
    outside.sql("CREATE TABLE notes (id timestamptz PRIMARY KEY, body text, owner text)")
    [problem] = examined(outside, write(tmp_path, key='["id"]')).problems
    assert "line 2: id is of type timestamp with time zone" in problem.detail


def test_a_partitioned_table_is_read_and_one_that_is_inherited_from_is_refused(outside, tmp_path):
    outside.sql(
        """CREATE TABLE notes (id int PRIMARY KEY, body text, owner text) PARTITION BY LIST (id);
        CREATE TABLE one PARTITION OF notes FOR VALUES IN (1); CREATE TABLE rest PARTITION OF notes DEFAULT;
        INSERT INTO notes VALUES (1, 'One', '7'), (2, 'Two', 'bo');
        CREATE TABLE parent (LIKE notes INCLUDING ALL); CREATE TABLE child () INHERITS (parent)"""
    )
    path = write(tmp_path, space='"owner::int"')
    totals = examined(outside, path).facts.mapped.survey.totals
    assert (totals.rows, totals.memories) == (2, 1)
    assert "inherit" in examined(outside, path, "parent").problems[0].detail


def test_rows_that_cannot_be_read_are_counted_and_not_quoted(outside, tmp_path):
    outside.sql(f"{NOTES}, (3, 'Three', NULL, NULL), (4, ' ', 'ann', NULL)")
    path = write(
        tmp_path, created_at='"made::date"', text='''"body || '' -- 100% @sure"''', live='''"body NOT LIKE '%s'"'''
    )
    examination = examined(outside, path)
    warnings = [each.detail.partition(": ")[2] for each in examination.findings if each.status == "warning"]
    assert [warning.split()[0] for warning in warnings] == ["created_at", "space", "text"]
    assert all(" 1 of the rows" in warning for warning in warnings)
    assert "hunter2" not in repr(examination)
    totals = examination.facts.mapped.survey.totals
    assert (totals.rows, totals.memories, totals.spaces) == (4, 1, 1)
