"""`memcastle db`, in a pipe and in a terminal."""

import json
import signal
import subprocess
import time
from contextlib import closing

import apsw
import pytest

from memcastle import QueryResult
from memcastle.cli.db_text import result_lines
from memcastle.cli.text import render, width_of
from support.backends import use_shelf
from support.home import fails

ENDLESS = "with recursive n (i) as (select 1 union all select i from n) select count(*) from n"


def shown(result, monkeypatch, *, columns=40, full=False):
    monkeypatch.setenv("COLUMNS", str(columns))
    return [render(line, colour=False).rstrip() for line in result_lines(result, full)]


def test_a_palace_that_does_not_exist_is_empty_and_is_not_made(home):
    answer = home.json("db", "query", "-- how many?\nselect count(*) as n from drawers", "--mode", "read_only")
    assert answer == {"columns": ["n"], "rows": [[0]], "cut_by": None}
    assert not home.palace.exists()


def test_a_writer_does_not_hold_a_query_up(home):
    home.castle.note("The valve sticks.", wing="work")
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as writer:
        writer.execute("BEGIN IMMEDIATE; DELETE FROM texts")
        assert home.castle.db.query("select content from palace_drawers").rows == [("The valve sticks.",)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", pytest.param("utf-16", marks=pytest.mark.slow)])
def test_a_file_from_windows_is_read_and_a_cut_is_told(home, encoding):
    sql = "-- two rows\rVALUES ('é'),\r\n('b');\r\n-- the end\r\n"
    status, out, err = home.run("db", "query", "-", "--limit", "1", stdin=sql.encode(encoding))
    assert (status, json.loads(out)["rows"], json.loads(out)["cut_by"]) == (0, [["é"]], "rows")
    assert err == "warning: the result was cut after 1 row; raise --limit for more\n"


def test_sqlites_values_become_strict_json(home):
    answer = home.json("db", "query", "select null a, x'00ff' a, 1e999, -1e999, 1.5, cast(x'61ff' as text), '城'")
    assert answer["columns"][:2] == ["a", "a"]
    assert answer["rows"] == [[None, {"hex": "00ff"}, "Infinity", "-Infinity", 1.5, "a\ufffd", "城"]]


def test_postgres_values_become_strict_json(home, team_url):
    expected = {
        "null": None,
        "true": True,
        "'\\x00ff'::bytea": {"hex": "00ff"},
        "'NaN'::float8": "NaN",
        "'-Infinity'::numeric": "-Infinity",
        "1.50": 1.5,
        "12345678901234567890123": 12345678901234567890123,
        "1e5000": "1" + "0" * 5000,
        "'infinity'::date": "infinity",
        "'2025-01-31 10:30+01'::timestamptz": "2025-01-31 09:30:00+00",
        "'1 month'::interval": "1 mon",
        "array[[1.5, null]]": [[1.5, None]],
        "array['2025-01-31'::date]": ["2025-01-31"],
        "'{\"a\": 1}'::jsonb": '{"a": 1}',
        "row(1, 'a')": "(1,a)",
        "int4range(1, 3)": "[1,3)",
        "'[1,2]'::halfvec": "[1,2]",
    }
    answer = home.json("db", "query", "select " + ", ".join(f"{value} as a" for value in expected))
    assert answer == {"columns": ["a"] * len(expected), "rows": [list(expected.values())], "cut_by": None}


def test_a_table_fits_the_terminal_in_any_script(monkeypatch):
    result = QueryResult(["name", "n", "text"], [("城堡", 7, "城" * 50), ("a", 1234, None), ("b", 0.5, b"\0")])
    assert shown(result, monkeypatch, columns=30) == [
        "name  n     text",
        "────  ────  ──────────────────",
        "城堡     7  城城城城城城城城…",
        "a     1234  NULL",
        "b      0.5  x'00'",
        "3 rows; --full shows each value whole",
    ]
    whole = shown(result, monkeypatch, columns=30, full=True)
    assert "".join(whole).count("城") == 51
    assert max(map(width_of, whole)) <= 30


def test_too_many_columns_are_listed_row_by_row(monkeypatch):
    result = QueryResult([f"column_{n}" for n in range(9)], [tuple(range(9))])
    assert shown(result, monkeypatch) == [*(f"column_{n}  {n}" for n in range(9)), "", "1 row"]


@pytest.mark.parametrize("full", [False, True])
def test_stored_text_cannot_steer_the_terminal(monkeypatch, full):
    hostile = "a\x1b]0;title\x07\x1b[2J\x9b\r\u202eb"
    lines = shown(QueryResult([hostile, "list"], [(hostile, [hostile])]), monkeypatch, columns=100, full=full)
    assert "".join(lines).isprintable()
    assert "".join(lines).count("ab") == 2


@pytest.mark.slow
def test_a_terminal_gets_a_table(home):
    home.environ["NO_COLOR"] = "1"
    assert home.terminal("db", "query", "select 'a' || char(27) || '[2J' as text") == (0, "text\n────\na\n1 row\n")


@pytest.mark.slow
def test_ctrl_c_stops_the_statement(home, either_backend, request):
    def is_running():
        if "MEMCASTLE_STORE_URL" not in home.environ:
            found = subprocess.run(["pgrep", "-g", str(process.pid), "-f", "console_child"], capture_output=True)
            return found.returncode == 0
        others = "pid != pg_backend_pid() AND state = 'active' AND query LIKE '%fitting%recursive%'"
        return bool(request.getfixturevalue("postgres").execute(f"SELECT 1 FROM pg_stat_activity WHERE {others}"))

    process = home.start("db", "query", ENDLESS, "--timeout", "20", start_new_session=True)
    while not is_running():
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=30)
    assert (process.returncode, json.loads(err)["code"]) == (130, "memcastle::cli::interrupted")
    assert json.loads(err)["help"] == "Nothing was changed."
    assert not is_running()


def test_the_short_flag_for_help_is_no_statement(home):
    status, out, _ = home.run("db", "query", "-h")
    assert (status, out.splitlines()[0]) == (0, "Usage: memcastle db query [OPTIONS] SQL")


def test_a_mistyped_command_is_told_what_to_type(home):
    for words in (["start", "--port", "8000"], ["stop"], ["status"]):
        assert "memcastle db query" in home.error("db", *words)["help"]
    assert "quotes" in home.error("db", "query", "select", "1")["help"]
    assert "nothing was run" in home.error("db", "query", "-", stdin=bytes(100))["error"]


def test_a_backend_without_the_part_says_so(home, monkeypatch):
    use_shelf(home, monkeypatch)
    with fails("store::unsupported"):
        home.castle.db.query("select 1")
