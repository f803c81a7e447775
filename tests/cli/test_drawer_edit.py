"""`drawer edit` corrects a note in the user's editor, which here is a shell script."""

import json
import re
import shlex
from pathlib import Path

import pytest

from memcastle.model import limits
from support.home import fails

CORRECT = """sed s/leaks/holds/ "$1" > "$1.new" && mv "$1.new" "$1" """


def use_editor(home, script):
    home.environ["VISUAL"] = shlex.join(["sh", "-c", script, "editor"])


def drafts(home):
    return list((home.path / "temporary").glob("memcastle-*/note.md"))


def versions(home, note):
    return [version.content for version in home.castle.drawers.history(note.id).versions]


@pytest.fixture
def note(home):
    (home.path / "temporary").mkdir()
    home.environ |= {"TMPDIR": str(home.path / "temporary"), "EDITOR": "false"}
    return home.castle.drawers.create("shed/log/valve", "Das Ventil $(leaks) 漏れ\r\n", ["pump"]).drawer


def test_an_edit_becomes_the_notes_new_version(home, note):
    use_editor(home, CORRECT)
    status, shown = home.terminal("drawer", "edit", note.id)
    current = home.castle.drawers.get("shed/log/valve")
    assert status == 0 and f"Saved as drawer {current.id[-7:]}" in shown
    assert versions(home, note) == [note.content, "Das Ventil $(holds) 漏れ"]
    assert current.tags == ["pump"] and not drafts(home)

    with fails("palace::drawer_superseded") as caught:
        home.castle.drawers.get_editable(note.id)
    assert f"`memcastle drawer edit {current.id[-7:]}`" in caught.value.help


def test_a_new_line_at_the_end_is_no_change(home, note):
    use_editor(home, 'echo >> "$1"')
    answer = json.loads(home.terminal("drawer", "edit", "shed/log/valve", "--json")[1])
    assert (answer["changed"], answer["drawer"]["id"]) == (False, note.id)
    assert versions(home, note) == [note.content] and not drafts(home)


def test_ctrl_c_in_the_editor_does_not_end_the_edit(home, note):
    use_editor(home, f"kill -INT $PPID; {CORRECT}")
    assert home.terminal("drawer", "edit", note.id)[0] == 0
    assert "holds" in versions(home, note)[-1]


@pytest.mark.parametrize(
    ("ending", "says"),
    [
        ("exit 3", "status 3"),
        (f"yes | head -c {limits.NOTE_BYTES} >> $1", "larger than"),
        ("{memcastle} drawer supersede shed/log/valve --content meanwhile", "no longer current"),
    ],
    ids=["the editor fails", "the text is too large", "another edit came first"],
)
def test_what_was_typed_outlives_a_failure(home, note, ending, says):
    use_editor(home, f"{CORRECT}; {ending.format(memcastle=shlex.join(home.program))}")
    status, shown = home.terminal("drawer", "edit", note.id)
    assert status == 1 and says in shown
    kept = Path(re.search(r"kept in (\S+)\.", shown)[1])
    assert "holds" in kept.read_text() and kept.parent.stat().st_mode & 0o077 == 0
    assert not any("holds" in text for text in versions(home, note))


def test_the_draft_of_a_new_note_outlives_a_failure_too(home, note):
    use_editor(home, CORRECT)
    error = home.error("note", "--edit", "it leaks", "--wing", "no/such/name")
    (kept,) = drafts(home)
    assert str(kept) in error["help"] and kept.read_text().strip() == "it holds"


@pytest.mark.parametrize(
    ("editor", "says"),
    [("sh -c 'echo > $0'", "drawer delete"), ("no-such-editor", "Check $VISUAL"), ("", "Set $EDITOR")],
    ids=["an empty text", "a missing editor", "no editor"],
)
def test_without_a_new_text_the_note_stays(home, note, editor, says):
    home.environ["EDITOR"] = editor
    status, shown = home.terminal("drawer", "edit", note.id)
    assert status == 1 and says in shown
    assert home.castle.drawers.get_editable(note.id) == note and not drafts(home)


def test_what_could_not_be_saved_is_refused_before_the_editor_opens(home, note):
    use_editor(home, "touch opened")
    home.mine(home.write({"a.md": "The pump is mined."}))
    mined = home.castle.search("mined")[0].drawer
    error = home.error("drawer", "edit", mined.id)
    assert error["code"] == "palace::drawer_mined" and "a.md" in error["error"]
    assert home.error("drawer", "edit", note.id)["code"] == "cli::no_terminal"
    assert home.error("drawer", "edit", note.id, "--mode", "read_only")["code"] == "mode::forbidden"
    home.castle.drawers.delete(note.id)
    assert "was deleted" in home.error("drawer", "edit", note.id)["help"]
    assert not (home.path / "opened").exists()
