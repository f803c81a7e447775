"""Every table is classed in `palace/sql/tables.py`, and what is said of it there is true."""

import io
import json
from contextlib import closing

import pytest

from memcastle.palace.sql import derived, erasure, rewriting, upkeep
from memcastle.palace.sql.tables import TABLES, Handling
from support.home import Home

WORD = "zanzibar"
LIST_TABLES = {
    "sqlite": "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'",
    # Procrastinate's own tables hold only the ids of jobs.
    "postgresql": "SELECT tablename FROM pg_tables WHERE schemaname = 'memcastle' AND tablename !~ '^procrastinate_'",
}
SOURCE = f"""
def acquire(self, run):
    yield Raw("one", "the {WORD} valve")
    yield Raw("two", "the pump")
def normalize(self, raw):
    word = raw.body.split()[1]
    return Document(raw.body, title=word, tags=[word], metadata={{"a": word}}, uri=f"https://a.example/{{raw.id}}",
                    links=[Link("mentions", word)])
"""


def database_of(home):
    return home.castle._context.palace._database


def table_names(home):
    database = database_of(home)
    with database.reading() as db:
        return set(db.column(LIST_TABLES[database.backend]))


def contents(home):
    """Return the rows of each table, as text."""
    with database_of(home).reading() as db:
        return {table: [repr(row) for row in db.rows(f"SELECT * FROM {table}")] for table in table_names(home)}


def holding_the_word(home):
    return {table for table, rows in contents(home).items() if WORD in "".join(rows)}


def classed(handling):
    return {table for table, declared in TABLES.items() if handling in declared}


@pytest.fixture
def filled(home, either_backend, embeddings):
    home.add_source(SOURCE)
    home.mine("tested")
    home.castle.checkpoint({"items": [{"destination": "general", "content": f"{WORD} again", "name": "again"}]})
    home.castle.memories.set("again", description=WORD)
    home.castle.memories.link("again", home.castle.search("valve")[0].drawer.id)
    home.castle.embed()


def test_every_table_is_classed(home, either_backend):
    home.castle.migrate()
    assert table_names(home) - TABLES.keys() == set(), "class it in palace/sql/tables.py"


def test_a_table_either_holds_no_text_or_is_erased():
    assert classed(Handling.ERASED) ^ classed(Handling.NO_TEXT) == TABLES.keys()


def test_text_is_only_in_the_tables_that_forget_erases_and_leaves_them_all(home, filled):
    assert {"documents", "texts", "links", "memories"} <= holding_the_word(home) <= classed(Handling.ERASED)
    home.castle.forgetting.forget("https://a.example/one")
    home.castle.forgetting.forget("general/entries/again")
    assert holding_the_word(home) == set()
    home.castle.forgetting.forget("https://a.example/two")
    rows = contents(home)
    assert [table for table in derived.Embeddings.tables if rows.get(table)] == []


@pytest.mark.parametrize("either_backend", ["postgresql"], indirect=True)
def test_the_servers_statistics_quote_nothing_that_is_forgotten(home, filled):
    def quoting_the_word():
        with database_of(home).reading() as db:
            return set(db.column(f"SELECT tablename FROM pg_stats s WHERE CAST(s AS text) ILIKE '%{WORD}%'"))

    home.castle.checkpoint({"items": [{"destination": "general", "content": "more", "name": "more"}]})
    home.castle.memories.set("more", description=WORD)
    with database_of(home)._server.connection() as connection:
        connection.execute("ANALYZE")  # As the server does by itself from time to time.
    assert {"documents", "texts", "memories"} <= quoting_the_word()
    for target in ("general/entries/again", "general/entries/more", "tested"):
        home.castle.forgetting.forget(target)
    assert quoting_the_word() == set()


def test_an_export_carries_every_row_of_the_tables_that_are_classed_as_exported(home, filled, tmp_path, cache):
    home.castle.forgetting.forget("https://a.example/two")
    lines = "".join(json.dumps(value) + "\n" for value in home.castle.export(include_historical=True))
    with closing(Home(tmp_path / "other", cache)) as other:
        other.castle.import_(io.BytesIO(lines.encode()))
        before, after = contents(home), contents(other)
    for table in classed(Handling.EXPORTED):
        assert len(after[table]) == len(before[table]), table


def test_forget_redaction_audit_and_repair_all_reach_a_new_kind_of_derived_data(home, monkeypatch):
    calls = []

    class Names(derived.Derived):
        name, sound, tables = "names", "every name is sound", ()

        def erase(self, db, drawers):
            calls.append(("erase", len(drawers)))

        def refresh(self, db, *, rewritten, relabelled):
            if rewritten:
                calls.append(("refresh", len(rewritten)))

        def find_problem(self, db):
            return None if ("rebuild", 0) in calls else "a name is missing"

        def rebuild(self, db, *, damaged):
            calls.append(("rebuild", len(damaged)))

    for module in (erasure, rewriting, upkeep):
        assert module.DERIVED is derived.DERIVED
        monkeypatch.setattr(module, "DERIVED", [*derived.DERIVED, Names()])
    home.set(redact="false")
    folder = home.write({"a.txt": "the token ghp_" + "a1" * 18})
    home.mine(folder)
    assert home.castle.repair(apply=True, redact=True).result["repaired"] == ["names"]
    home.castle.forgetting.forget(str(folder))
    assert calls == [("rebuild", 0), ("refresh", 1), ("erase", 1)]
