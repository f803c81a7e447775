"""No word that is typed into a note, a diary entry or a query is dropped in silence."""

import json
import shlex

import pytest


def save(home, line, command=("note",)):
    """Return the drawer that a command saves, and what it says on standard error."""
    status, answer, said = home.run(*command, *shlex.split(line))
    assert status == 0, said
    return json.loads(answer), said


@pytest.mark.parametrize(
    "text",
    [
        "run pytest with -v and --json always",
        "try --help before -vv and --verbose too",
        "undo it with git checkout -- README.md",
        "use ls -la -h and tar -xvf there",
    ],
)
def test_what_looks_like_a_flag_inside_a_note_stays_in_it(home, text):
    drawer, said = save(home, text)
    assert (drawer["content"], said) == (text, "")
    entry, _ = save(home, text, ["diary", "write", "--agent-identity", "claude", "--wing", "work"])
    assert entry["content"] == text


@pytest.mark.parametrize(
    ("line", "content", "taken"),
    [
        ("always run pytest with -v", "always run pytest with", "-v"),
        ("pass --json", "pass", "--json"),
        ("choose the --room carefully then", "choose the then", "--room carefully"),
        ("use --mode=full here", "use here", "--mode=full"),
        ("never pass -- --force to it", "never pass --force to it", "--"),
    ],
)
def test_a_word_that_may_be_a_flag_is_one_and_the_user_is_told(home, line, content, taken):
    drawer, said = save(home, line)
    assert drawer["content"] == content
    assert f"`{taken}` was not read as text" in said


@pytest.mark.parametrize(
    "line",
    ["--wing work -v buy --json milk", "'buy --json milk' --wing work --json -v", "--wing=work -- buy --json milk"],
)
def test_flags_before_the_text_or_after_a_quoted_one_are_taken_without_a_word(home, line):
    drawer, said = save(home, line)
    assert (drawer["content"], drawer["wing_name"], said) == ("buy --json milk", "work", "")


def test_global_flags_before_the_command_still_count(home):
    save(home, "a -v b", ["--palace", "note", "note"])
    assert [hit["content"] for hit in home.json("search", "b", "--palace", "note")] == ["a -v b"]
    assert home.texts() == []


def test_a_mistyped_flag_or_one_without_its_value_saves_nothing(home):
    assert "no option --wnig" in home.error("note", "buy", "milk", "--wnig", "work")["error"]
    assert "--wing needs a value" in home.error("note", "mind", "the", "--wing")["error"]
    assert home.texts() == []


@pytest.mark.parametrize("words", [["list"], ["LS"], ["list", "--wing", "work"], ["--json", "list"]], ids=str)
def test_a_lone_list_says_how_to_list_notes(home, words):
    error = home.error("note", *words)
    assert error["code"] == "cli::usage"
    assert "memcastle drawer list --room" in error["help"]
    assert home.texts() == []


def test_the_word_list_can_still_be_saved(home):
    for line in ("-- list", "list the valves"):
        save(home, line)
    assert home.texts() == ["list", "list the valves"]


def test_a_flag_inside_a_query_stays_a_flag_and_is_named(home):
    save(home, "'the valve sticks'")
    status, answer, said = home.run("search", "valve", "-v", "sticks", "--limit", "1")
    assert (status, len(json.loads(answer))) == (0, 1)
    assert "`-v` was not read as text" in said
    assert home.run("search", "valve", "sticks", "--limit", "1", "--json")[2] == ""


def test_a_lone_h_flag_is_help_in_a_terminal_and_a_query_in_a_pipe(home):
    home.castle.note("Run df -h to see the free space.")
    assert "Usage: memcastle search" in home.terminal("search", "-h")[1]
    assert len(home.json("search", "-h", "--ranking", "lexical")) == len(home.json("recall", "-h")) == 1
