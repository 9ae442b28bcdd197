import os

from rumen import resources


def test_a_replaced_file_makes_it_other_code_and_new_bytecode_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_PACKAGE", tmp_path)
    source = tmp_path / "store" / "queries.sql"
    source.parent.mkdir()
    source.write_text("SELECT 1")
    os.utime(source, (1, 1))
    before = resources.installed_code()
    (tmp_path / "module.pyc").write_bytes(b"")
    assert resources.installed_code() == before
    source.write_text("SELECT 2")
    assert resources.installed_code() != before
