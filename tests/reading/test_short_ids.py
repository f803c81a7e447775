"""A short id is accepted wherever an id is."""

from support.backends import use_shelf
from support.home import fails


def test_a_short_id_finds_a_drawer_or_a_job(home, either_backend):
    castle = home.castle
    note = castle.drawers.create("wing/room", "the valve").drawer
    assert castle.search("valve")[0].to_json()["short_id"] == note.brief()["short_id"] == note.id[-7:]
    for typed in (note.short_id.upper(), note.id[-12:], f"wing/room/{note.short_id}"):
        assert castle.drawers.get(typed) == note
    for typed in ("0000000", "wing/room/0000000"):
        with fails("palace::drawer_not_found"):
            castle.drawers.get(typed)
    named = castle.drawers.create(f"wing/room/{note.short_id}", "a name comes first").drawer
    assert castle.drawers.get(f"wing/room/{note.short_id}") == named
    assert castle.drawers.supersede(note.short_id, "the pump").superseded.id == note.id
    job = castle.audit()
    assert castle.jobs.get(job.id[-7:].upper()).id == job.id


def test_the_terminal_shows_short_ids(home):
    saved = home.terminal("note", "the valve")[1]
    (note,) = home.castle.drawers.list()
    for shown in (saved, home.terminal("links", note.id)[1], home.terminal("drawer", "history", note.id)[1]):
        assert f" {note.short_id}" in shown and note.id not in shown


def test_a_backend_without_short_ids_gets_whole_ones_and_no_advice_to_show(home, monkeypatch):
    use_shelf(home, monkeypatch)
    saved = home.terminal("note", "the valve")[1]
    (hit,) = home.castle.search("valve")
    status, shown = home.terminal("search", "valve")
    assert status == 0 and hit.drawer.id in saved and hit.drawer.id in shown and "memcastle show" not in shown


def test_an_ambiguous_short_id_lists_the_candidates_and_changes_nothing(home, monkeypatch):
    ids = [f"01900000-0000-7000-8000-0000{digit}abcdef0" for digit in "12"]
    monkeypatch.setattr("memcastle.palace.sql.drawers.new_id", iter(ids).__next__)
    castle = home.castle
    castle.note("the valve", wing="notes")
    castle.note("the pump", wing="notes")
    for act in (castle.drawers.get, castle.forgetting.forget):
        with fails("input::ambiguous") as caught:
            act("abcdef0")
        assert f"{ids[0]}  the valve\n  {ids[1]}  the pump" in caught.value.help
    assert castle.forgetting.forget("2abcdef0").drawers == 1
    assert castle.drawers.get("abcdef0").content == "the valve"


def test_forget_takes_a_short_id_unless_a_file_has_that_name(home, monkeypatch):
    folder = home.write({"a.txt": "the valve"})
    home.mine(folder)
    castle = home.castle
    (drawer,) = castle.drawers.list()
    home.write({drawer.short_id: "a file of that name"})
    home.mine(folder)
    monkeypatch.chdir(folder)
    assert castle.forgetting.preview(drawer.short_id).target == str(folder / drawer.short_id)
    monkeypatch.chdir(home.path)
    assert castle.forgetting.forget(drawer.short_id).target == drawer.id
    assert home.texts() == ["a file of that name"]
    assert castle.forgetting.undo(drawer.short_id) == 1
