import json
import os
import sys

import apsw
import pytest

from support.home import drawers_in
from support.prose import fake_key


def test_the_main_job_in_a_pipe(home, github):
    github.repository().issue("Why SQLite?", "No server.", updated_at="2026-10-01T00:00:00Z")
    home.json("source", "disable", "github")
    assert home.json("mine", home.write({"a.md": "SQLite notes"}))["result"]["created"] == 1
    assert "memcastle source enable github" in home.error("mine", "github", "acme/rocket")["help"]
    assert home.json("source", "enable", "github")["state"] == "enabled"
    assert home.json("mine", "github", "acme/rocket", "since=2026-09")["status"] == "completed"
    home.json("note", "we chose SQLite", "because it needs no server")
    hits = home.json("search", "why sqlite")
    assert sorted(hit["source"]["kind"] for hit in hits) == ["file", "note", "other"]
    assert [each["documents"] for each in home.json("sources")["sources"]] == [1, 1]
    assert json.loads(home.run("status")[1])["drawer_count"] == 3
    header, *rest = map(json.loads, home.run("export")[1].splitlines())
    drawers = drawers_in(rest)
    assert (header["type"], header["format"], [each["type"] for each in drawers]) == ("header", 1, ["drawer"] * 3)
    modes = {path.stat().st_mode & 0o077 for path in (home.palace, *home.palace.rglob("*"))}
    assert modes == {0}


def test_a_terminal_gets_text_in_which_stored_escapes_do_nothing(home):
    root = home.write({"a\x1b]0;x\x07.md": "needle \x1b]0;title\x07 \x1b[31m [bold]red"})
    assert "1 filed" in home.terminal("mine", root)[1]
    _, shown = home.terminal("search", "needle")
    assert "\x1b[1;33mneedle\x1b[0m" in shown
    home.environ["NO_COLOR"] = "1"
    for words in (["search", "needle"], ["drawer", "show", home.drawers()[0]["id"]], ["drawer", "list"]):
        _, shown = home.terminal(*words)
        assert "[bold]red" in shown
        assert "\x1b" not in shown
    assert json.loads(home.terminal("search", "--json", "needle")[1])[0]["wing_name"] == "project"


@pytest.mark.parametrize(("typed", "status"), [("y\n", 0), ("\n", 1)])
def test_a_terminal_is_offered_to_enable_a_source(home, github, typed, status):
    github.repository()
    home.json("source", "disable", "github")
    ended, shown = home.terminal("mine", "github", "acme/rocket", typed=typed)
    assert f"Send GET requests to {github.url}" in shown
    assert ended == status


def test_destructive_commands_need_a_yes(home):
    drawer = home.json("note", "text", "--wing", "w")["id"]
    for words in (
        ["forget", drawer],
        ["drawer", "delete", drawer],
        ["room", "delete", "w/notes"],
        ["wing", "delete", "w"],
    ):
        assert home.error(*words)["code"] == "cli::confirmation_required"
    assert home.terminal("forget", drawer, typed="n\n")[0] == 1
    assert home.texts() == ["text"]
    assert "Erased 1 drawer" in home.terminal("forget", drawer, typed="y\n")[1]
    assert home.texts(historical=True) == []


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["mine", "./absent"], "input::invalid", "does not exist"),
        (["mine", "githib"], "source::not_found", "Did you mean `github`"),
        (["mine", ".", "inclde=*"], "input::invalid", "Did you mean `include`"),
        (["mine", ".", "since=03/04/2026"], "input::invalid", "year first"),
        (["mine", ".", "since=2026", "since=2025"], "input::invalid", "twice"),
        (["mine", ".", "other"], "cli::usage", "two places"),
        (["mine", "directory"], "input::invalid", "no folder"),
        (["mine", ".", "--wing", "a/b"], "palace::path_invalid", "`/`"),
        (["search", "x", "--limt", "3"], "cli::usage", "--limt"),
        (["search", "x", "--limit", "many"], "cli::usage", "--limit"),
        (["serch"], "cli::usage", "Did you mean `search`"),
        (["note", " "], "input::invalid", "blank"),
        (["note", "--file", "absent"], "input::invalid", "cannot read"),
        (["note", "x", "--mode", "read_only"], "mode::forbidden", "read_only"),
        (["--mode=disabled", "search", "x"], "mode::forbidden", "disabled"),
        (["source", "disable", "directory"], "source::builtin", "always enabled"),
        (["wing", "show", "absent"], "palace::wing_not_found", "absent"),
        (["drawer", "show", "a/b"], "palace::path_invalid", "wing/room/drawer"),
    ],
)
def test_bad_input_gets_a_code_and_a_way_out(home, words, code, said):
    error = home.error(*words)
    assert error["code"] == code
    assert said in error["error"] + error["help"]
    assert home.texts() == []


def test_a_query_may_start_with_a_dash(home):
    home.json("note", "--", "use", "--force", "with care")
    assert len(home.json("search", "--force")) == 1


@pytest.mark.parametrize("damage", ["corrupt", "too_new", "foreign", "foreign file"])
def test_a_palace_that_cannot_be_used_is_refused_and_left_untouched(home, damage):
    home.json("note", "text")
    file = home.palace / "palace.db"
    if damage == "corrupt":
        file.write_bytes(b"not a database" * 999)
    elif damage == "foreign":
        file.rename(home.palace / "manifest")
    else:
        apsw.Connection(str(file)).pragma("user_version" if damage == "too_new" else "application_id", 99)
    before = home.palace_bytes()
    for words in (["note", "more"], ["search", "text"], ["export"]):
        assert home.error(*words)["code"] == f"palace::{damage.split()[0]}"
    assert home.palace_bytes() == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_an_error(home):
    with open("/dev/full", "w") as full:
        assert home.error("export", stdout=full)["code"] == "cli::io"


def test_a_note_is_kept_as_typed_from_words_a_file_a_pipe_or_an_editor(home):
    root = home.write({"note.txt": "from a\r\nfile \r\n".encode("utf-16")})
    home.environ["EDITOR"] = f"""{sys.executable} -c "import sys; open(sys.argv[1], 'a').write(' edited')" """
    assert home.json("note", "key", fake_key("ghp_"))["content"] == f"key {fake_key('ghp_')}"
    assert home.json("note", "--file", root / "note.txt")["content"] == "from a\nfile"
    assert home.json("note", stdin=b"piped\n")["content"] == "piped"
    assert home.json("note", "--file", "-", stdin=b"piped")["created"] is False
    assert home.json("note", "--edit", "seed")["content"] == "seed edited"
    assert home.terminal("note")[1].startswith("Saved note ")
    home.environ["VISUAL"] = "false"
    assert "nothing was saved" in home.error("note", "--edit", "lost")["error"]
    assert len(home.texts()) == 5


def test_a_notes_place_comes_from_flags_then_variables_then_the_project(home):
    def place(*flags):
        note = home.json("note", "text", *flags, cwd=root / "src")
        return f"{note['wing_name']}/{note['room_name']}"

    root = home.write({"src/a": ""})
    assert place() == "src/notes"
    home.write({".config/memcastle.toml": '[project]\nname = "rocket"\n[memcastle]\nroom = "log"'})
    assert place() == "rocket/log"
    home.environ |= {"MEMCASTLE_WING": " set ", "MEMCASTLE_ROOM": " "}
    assert place() == "set/log"
    home.write({".config/memcastle.toml": "[memcastle]\nwnig = 1"})
    assert home.error("note", "text", cwd=root)["code"] == "project::invalid"
    assert place("--wing", "a", "--room", "b") == "a/b"


def test_wings_rooms_and_drawers_are_made_shown_and_deleted(home):
    assert home.json("wing", "create", "w", "--description", "Mine")["created"]
    room = home.json("rooms", "create", "w/r")
    first = home.json("drawer", "create", f"w/{room['id']}/a/b", "--content", "one")
    assert home.error("drawer", "create", "w/r/a/b", stdin=b"other")["code"] == "palace::drawer_name_taken"
    assert home.json("drawer", "supersede", "w/r/a/b", stdin=b"two")["replacement"]["supersedes"] == first["id"]
    assert home.error("drawer", "supersede", first["id"], "--invalidate")["code"] == "palace::drawer_superseded"
    assert [each["content"] for each in home.json("drawer", "history", first["id"])["versions"]] == ["one", "two"]
    assert [each["preview"] for each in home.json("drawer", "list", "--room", "w/r")] == ["two"]
    shown = home.json("wing", "show", "w")
    assert (shown["wing"]["description"], shown["rooms"][0]["drawers"]) == ("Mine", 1)
    assert home.json("wing", "delete", "w", "-y") == {"wings": 1, "rooms": 1, "drawers": 1}
    assert home.json("wing", "list") == home.json("room", "list") == home.texts() == []
    assert home.texts(historical=True) == ["one", "two"]


def test_a_deleted_wing_comes_back_when_it_is_mined_again(home):
    home.mine(root := home.write({"a.txt": "text"}))
    home.castle.wings.delete("project")
    assert home.mine(root)["created"] == 1
    assert [(wing.name, wing.drawers) for wing in home.castle.wings.list()] == [("project", 1)]


def test_no_list_of_commands_cuts_a_summary_short(home):
    for group, heading in (([], "Every day:"), (["source"], "Commands:"), (["trigger"], "Commands:")):
        listed = home.run(*group, "--help")[1].partition(heading)[2]
        assert listed
        assert "..." not in listed
