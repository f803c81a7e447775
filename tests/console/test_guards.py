"""What the console refuses, each beside a statement like it that is allowed."""

import socket
import threading
from contextlib import closing, suppress
from urllib.parse import urlsplit

import apsw
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle import MemcastleError
from memcastle.model.console import QueryLimits
from memcastle.palace.sql.statement import POSTGRES_TOKEN, SQLITE_TOKEN, read_statement
from memcastle.palace.sqlite import console_child
from memcastle.palace.sqlite.database import SqliteDatabase
from support.home import fails

WRITES = [
    "delete from texts",
    "/* select */ UPDATE wings SET name = 'x'",
    "insert into facts values ('a', 'b')",
    "drop table links",
    "create temp table t as select 1",
    "with doomed as (select 1) delete from texts",
    "with doomed as (select 1) update wings set name = 'x'",
    "explain analyze delete from texts",
    "begin",
    "analyze",
]
SQLITE_WRITES = [
    "attach 'other.db' as other",
    "vacuum into 'copy.db'",
    "pragma user_version = 7",
    "pragma query_only = off",
    "pragma journal_mode(delete)",
    "pragma wal_checkpoint",
    "select * from pragma_optimize",
    "select load_extension('nothing')",
    "insert into words (words) values ('delete-all')",
    "with a as (select 1) replace into facts values ('a', 'b')",
]
SQLITE_READS = [
    "pragma user_version",
    "PRAGMA Table_Info(drawers)",
    "select * from pragma_table_list",
    "select rowid from words where words match 'valve' order by rank",
    "explain query plan select * from palace_drawers",
    "select sum(pgsize) from dbstat",
    "select 1 as [a;b], 2 as `delete`",
]
POSTGRES_WRITES = [
    "set transaction read write",
    "select set_config('statement_timeout', '0', false)",
    "with gone as (delete from texts returning 1) select * from gone",
    "explain (analyze) with gone as (delete from texts returning 1) select 1",
    "select * into copied from wings",
    "select * from wings for update",
    "copy wings to '{folder}/copy.txt'",
    "copy wings to program 'true'",
    "do $$ begin end $$",
    "call anything()",
    "lock wings",
    "select nextval('wings_row_seq')",
    "select lo_create(0)",
    "select pg_advisory_lock(1)",
    'select pg_catalog."pg_advisory_lock" /* a /* b */ c */ (1)',
    "select (1::bigint).pg_advisory_lock",
    "select E'\\'', PG_ADVISORY_LOCK(1) --'",
    "select E'a'\n'\\'', pg_advisory_lock(1) --'",
    "select 1 as a$$, pg_advisory_lock(1) as b$$",
    "select pg_terminate_backend(pg_backend_pid())",
    "select pg_notify('a', 'b')",
    "select query_to_xml('select 1', true, true, '')",
]
POSTGRES_READS = [
    "show transaction_read_only",
    "table palace_jobs",
    "explain (analyze, format json) select * from palace_drawers",
    "explain (select 1)",
    "(select 1) union (select 2)",
    "select random(), pg_relation_size('wings'), current_setting('statement_timeout')",
    "select $a$; pg_notify($a$, E'\\';' /* a /* ; */ ; */",
    "select count(*) from wings tablesample system (100)",
    "select from wings",
]
READS = [
    ";select 'delete from texts; pg_notify(', '%s :a ?' as \"into\"; -- the end; really\n;",
    "with recursive n (i) as (select 1 union all select i + 1 from n where i < 3) select * from n, palace_drawers",
    "values (1)",
]


def check_refusals(home, writes):
    castle = home.castle
    castle.note("The valve sticks.", wing="work")
    before = list(castle.export())[1:]
    for sql in writes:
        with fails("console::not_read_only"):
            castle.db.query(sql.format(folder=home.path))
            pytest.fail(sql)
    for sql in ("select 1; delete from texts", "commit; delete from texts"):
        with fails("console::several_statements"):
            castle.db.query(sql)
    assert list(castle.export())[1:] == before
    assert [path.name for path in home.path.iterdir() if path.is_file()] == []
    return castle


@pytest.mark.slow
def test_sqlite_refuses_each_write_and_allows_each_read(home, monkeypatch):
    monkeypatch.chdir(home.path)
    castle = check_refusals(home, WRITES + SQLITE_WRITES)
    for sql in READS + SQLITE_READS:
        assert castle.db.query(sql).rows, sql


def test_sqlites_connection_refuses_by_itself_what_is_not_reading(home, monkeypatch):
    """The statements go straight to the child's connection, unchecked."""
    monkeypatch.chdir(home.path)
    home.castle.note("The valve sticks.", wing="work")
    before = (home.palace / "palace.db").read_bytes(), (home.palace / "palace.db-wal").read_bytes()
    limits = QueryLimits(60, 100, 100_000)
    with closing(SqliteDatabase(home.palace, "")) as database, database.read_only_connection() as db:
        assert db.readonly("main")
        try:
            console_child._restrict(db)
        finally:
            apsw.hard_heap_limit(0)
            apsw.soft_heap_limit(0)
        for sql in WRITES + SQLITE_WRITES:
            with pytest.raises((MemcastleError, apsw.Error)):
                console_child._run(db, sql, limits)
        for sql in READS[1:] + SQLITE_READS:
            assert console_child._run(db, sql, limits).rows, sql
    assert ((home.palace / "palace.db").read_bytes(), (home.palace / "palace.db-wal").read_bytes()) == before
    assert not list(home.path.glob("*.db"))


def test_postgres_refuses_each_write_and_allows_each_read(home, team_url):
    castle = check_refusals(home, WRITES + POSTGRES_WRITES)
    castle.audit()
    for sql in READS + POSTGRES_READS:
        assert castle.db.query(sql).rows, sql
    with fails("console::invalid", "U&"):
        castle.db.query('select U&"pg_advisory_loc\\006b"(1)')
    castle.note("No setting of the console's is left on a connection.", wing="work")


def test_a_role_that_can_only_read_has_the_console(home, postgres, team_url):
    home.castle.note("The valve sticks.", wing="work")
    address = urlsplit(team_url)
    role = f"analyst_{address.path[-12:]}"
    postgres.execute(
        f"""CREATE ROLE {role} LOGIN PASSWORD 'only-reads'; GRANT USAGE ON SCHEMA memcastle TO {role};
        GRANT SELECT ON ALL TABLES IN SCHEMA memcastle TO {role}""",
        team_url,
    )
    netloc = f"{role}:only-reads@{address.hostname}:{address.port}"
    home.environ["MEMCASTLE_STORE_URL"] = address._replace(netloc=netloc).geturl()
    try:
        assert home.castle.db.query("select content from palace_drawers").rows == [("The valve sticks.",)]
        with fails("console::invalid", "permission denied"):
            home.castle.db.query("select * from pg_authid")
    finally:
        postgres.execute(f"DROP OWNED BY {role}; DROP ROLE {role}", team_url)


def test_a_client_is_refused(home):
    client = home.castle.for_client("mcp")
    with fails("console::not_allowed"):
        client.db.query("select 1")
    with fails("console::not_allowed"):
        client.db.views()


def test_a_mistake_is_named_with_the_way_out(home, either_backend):
    home.castle.note("The valve sticks.", wing="work")
    db = home.castle.db
    for sql, message, help in [
        ("selct 1", "selct", "Did you mean `select`"),
        ("select * from palace_drawer", "palace_drawer", "Did you mean `palace_drawers`"),
        ('select "wnig" from palace_drawers', "wnig", "db views"),
        ("select * from", "incomplete input|at the end", "db views"),
        ("select * from drawer_details", "cannot be read", "palace_drawers"),
        ("select $1", "parameter", "its value"),
        ("select 'open", "never closed", "twice"),
        ("select 1) x, (select 2", "has no", "parentheses"),
        (" -- nothing\n;", "no statement", "Try"),
        ("select '\0'", "NUL", "Take"),
        ("select 1" + " " * 1_000_000, "longer", "Shorten"),
    ]:
        with fails("console::invalid", message) as caught:
            db.query(sql)
        assert help in caught.value.help
    for flags in ({"timeout": 0}, {"timeout": float("nan")}, {"timeout": 3601}, {"limit": 0}, {"limit": 10**7}):
        with fails("input::invalid"):
            db.query("select 1", **flags)


@pytest.mark.slow
def test_sqlite_is_stopped_inside_a_function_and_before_it_takes_all_memory(home):
    db = home.castle.db
    with fails("console::timeout"):
        db.query("select instr(printf('%.*c', 9000000, 'a'), printf('%.*c', 4000000, 'a') || 'b')", timeout=0.2)
    assert db.query("select length(randomblob(60000000))").rows == [(60_000_000,)]
    with fails("console::too_large", "a value"):
        db.query("select randomblob(900000000)")
    with fails("console::too_large", "memory"):
        db.query("select " + ", ".join(["randomblob(60000000)"] * 30))


@pytest.mark.slow
def test_postgres_keeps_back_a_row_that_is_too_large(home, team_url):
    result = home.castle.db.query("select repeat('x', n) from (values (1), (140000000), (2)) sizes (n)")
    assert (result.rows, result.cut_by) == ([("x",)], "bytes")


@pytest.mark.slow
def test_a_server_that_falls_silent_is_not_waited_for(home, team_url):
    address = urlsplit(team_url)

    def relay(origin, target):
        with suppress(OSError):
            while data := origin.recv(65536):
                if b"fall silent" not in data:
                    target.sendall(data)
        target.close()

    def accept():
        client, _ = listener.accept()
        server = socket.create_connection((address.hostname, address.port))
        threading.Thread(target=relay, args=(server, client), daemon=True).start()
        relay(client, server)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        netloc = f"{address.username}:{address.password}@127.0.0.1:{listener.getsockname()[1]}"
        home.environ["MEMCASTLE_STORE_URL"] = address._replace(netloc=netloc, query="sslmode=disable").geturl()
        with fails("console::timeout"):
            home.castle.db.query("select 'fall silent'", timeout=0.5)


@pytest.mark.parametrize("pattern", [SQLITE_TOKEN, POSTGRES_TOKEN], ids=["sqlite", "postgresql"])
@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"';\"\\()[`\n$ eé", "--", "/*", "*/", "$$", " into ", "delete"])).map("".join))
def test_nothing_in_a_literal_counts_as_sql(pattern, text):
    sql = "select '" + text.replace("'", "''") + "'"
    assert read_statement(f"/* first */ {sql}; -- last", pattern).body == sql
    with fails("console::several_statements"):
        read_statement(f"{sql}; {sql}", pattern)
