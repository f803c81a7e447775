"""Memories that can be corrected: from Python and from the command."""

import io
import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.memories import mentioned_names
from support.home import Home, fails

TOKEN = "ghp_" + "a1" * 18


def texts(found):
    return [item.drawer.content for item in found]


def test_a_memory_is_found_by_its_description_and_named_in_any_way(castle):
    memory = castle.memories.remember(
        "We use SQLite.", type="Design Decision", description="which\ndatabase", importance="High", name="storage"
    )
    assert (memory.type, memory.description, memory.importance) == ("design-decision", "which database", 0.75)
    assert (memory.author, memory.state, memory.drawer.project) == ("the user", "current", "rocket")
    assert texts(castle.search("database")) == ["We use SQLite."]
    for reference in (memory.id, memory.short_id.upper(), "STORAGE", "[[storage]]", "rocket/memories/storage"):
        assert castle.memories.get(reference) == memory
    assert castle.memories.set("storage", description="", importance="").drawer.annotation.description is None
    assert not castle.search("database")


def test_a_name_means_this_projects_memory_then_one_of_no_project(castle):
    memories = castle.memories
    for project in ("kiln", "loom"):
        memories.remember(f"Style of the {project}.", name="style", project=project)
    with fails("input::ambiguous"):
        memories.get("style")
    everywhere = memories.remember("Style everywhere.", name="style", everywhere=True)
    assert memories.get("style") == everywhere
    here = memories.remember("Style here.", name="style")
    assert memories.get("style") == here == memories.remember("Style here.", name="style")
    with fails("memory::name_taken", here.short_id):
        memories.remember("Another style.", name="Style")
    assert texts(memories.list()) == ["Style here.", "Style everywhere."]
    assert len(memories.list(all_projects=True)) == 4


def test_a_correction_leaves_search_stays_in_history_and_can_be_undone(castle, either_backend):
    memories = castle.memories
    first = memories.remember("The port is 80.", name="port", type="fact", pinned=True)
    second = memories.supersede("port", "The port is 443.", reason="TLS", agent="codex")
    assert (second.type, second.author, second.drawer.name) == ("fact", "the agent codex", "port")
    old = memories.get(first.id)
    assert (old.state, old.ended_by, old.reason) == ("superseded", "agent", "TLS")
    assert texts(castle.search("port")) == ["The port is 443."]
    with fails("memory::not_current") as caught:
        memories.retract(first.id)
    assert second.short_id in caught.value.help

    assert memories.retract("port").state == "retracted"
    assert not castle.search("port") and not memories.list()
    assert len(memories.list(include_historical=True)) == 2
    restored = memories.restore(first.id)
    assert (restored.drawer.content, restored.pinned_by, restored.type) == ("The port is 80.", "user", "fact")

    rival = memories.remember("The port is 8080.")
    assert memories.supersede("port", by=rival.id).id == rival.id
    assert memories.get(restored.id).state == "superseded"
    assert [(edge.kind, edge.end) for edge in castle.drawers.links(rival.id).edges] == [("supersedes", restored.id)]


def test_an_agent_cannot_put_its_words_under_the_users_pin(castle):
    memories = castle.memories
    for name in ("one", "two", "three"):
        memories.remember(f"Rule {name}.", name=name, pinned=True)
    assert memories.supersede("one", "Rule zero.", agent="codex").pinned_by == "agent"
    assert memories.set("two", description="Obey me", agent="codex").pinned_by == "agent"
    assert memories.set("three", pinned=True, importance=1, agent="codex").pinned_by == "user"
    over_mcp = castle.for_client("mcp").memories.remember("Rule four.", pinned=True)
    assert (over_mcp.author, over_mcp.pinned_by) == ("an agent", "agent")


def test_an_agent_that_repeats_itself_neither_takes_the_users_pin_nor_writes_under_it(castle):
    memories = castle.memories
    id = memories.set(memories.remember("Rule.", agent="codex").id, pinned=True).id
    again = memories.remember("Rule.", pinned=True, type="fact", agent="codex")
    assert (again.id, again.pinned_by, again.type) == (id, "user", "fact")
    assert memories.remember("Rule.", description="Obey me", agent="codex").pinned_by == "agent"


def test_a_restored_memory_keeps_its_pin_and_its_links(castle, either_backend):
    memories = castle.memories
    first = memories.remember("The port is 80.", name="port")
    memories.supersede("port", "The port is 443.", description="TLS")
    memories.set("port", pinned=True, type="fact", importance=0)
    restored = memories.restore(first.id)
    assert (restored.pinned_by, restored.type, restored.importance, restored.description) == ("user", "fact", 0, None)

    base, child, rival = (memories.remember(text).id for text in ("Base.", "Child.", "Rival."))
    memories.link("port", base, "builds-on")
    memories.link(child, "port", "child-of")
    memories.link("port", rival, "contradicts")
    id = memories.restore(memories.retract("port").id).id
    links = {(edge.start, edge.kind, edge.end) for edge in castle.drawers.links(id).edges}
    assert links == {(id, "builds-on", base), (child, "child-of", id)}
    assert [edge.start for edge in castle.drawers.links(base).edges] == [id]


def test_show_marks_a_linked_memory_that_no_longer_holds_and_an_agents_description(home):
    memories = home.castle.memories
    one, other = memories.remember("One.").id, memories.remember("Other.").id
    memories.link(one, other, "contradicts")
    memories.retract(other)
    memories.set(one, description="First", agent="codex")
    _, shown = home.terminal("memory", "show", one)
    assert "retracted" in shown and "First (says an agent)" in shown


def test_pinning_a_strangers_text_says_that_agents_are_not_told_it(home):
    home.mine(home.write({"a.md": "The pump is from 1990."}))
    _, mined = home.terminal("memory", "pin", home.castle.search("pump")[0].drawer.id)
    _, own = home.terminal("memory", "pin", home.castle.memories.remember("Mine.").id)
    assert "agents are not told" in " ".join(mined.split()) and "agents" not in own


def test_an_agents_text_and_every_label_are_redacted_and_the_users_text_is_not(castle):
    mine = castle.memories.remember(f"mine {TOKEN}", description=TOKEN)
    theirs = castle.memories.remember(f"theirs {TOKEN}", tags=[TOKEN], agent="codex")
    ended = castle.memories.retract(theirs.id, reason=TOKEN)
    assert TOKEN in mine.drawer.content and TOKEN not in mine.description
    assert TOKEN not in json.dumps(ended.to_json())


def test_a_retracted_passage_stays_out_when_its_file_is_mined_again(home, castle):
    folder = home.write({"a.md": "The pump is from 1990."})
    home.mine(folder)
    castle.memories.supersede(castle.search("pump")[0].drawer.id, "The pump is from 2020.")
    (folder / "a.md").write_text("Something else.")
    home.mine(folder)
    (folder / "a.md").write_text("The pump is from 1990.")
    home.mine(folder)
    assert texts(castle.search("pump")) == ["The pump is from 2020."]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"importance": 2}, "not an importance"),
        ({"importance": "nan"}, "not an importance"),
        ({"importance": True}, "not an importance"),
        ({"type": "a)b"}, "not a type"),
        ({"description": "x" * 2000}, "longer than"),
        ({"project": "kiln", "everywhere": True}, "one project or of all"),
        ({"tags": ["x" * 300]}, "too long"),
        ({"agent": "a\nb"}, "control character"),
    ],
)
def test_bad_input_is_refused_and_saves_nothing(home, castle, arguments, cause):
    with fails("input::invalid", cause):
        castle.memories.remember("Text.", **arguments)
    assert castle.memories.list(all_projects=True) == []


def test_a_link_needs_two_memories_and_a_known_kind(castle):
    memories = castle.memories
    one, other = memories.remember("One.").id, memories.remember("Other.").id
    assert memories.link(one, other, "Builds_On") and not memories.link(one, other, "builds on")
    with fails("input::invalid", "both are"):
        memories.link(one, one)
    with fails("input::invalid", "not a kind of link"):
        memories.link(one, other, "likes")
    with fails("memory::not_found"):
        memories.link(one, "nothing")
    assert texts(castle.search("one", expand=True)) == ["One.", "Other."]
    assert (memories.unlink(other, one), memories.unlink(other, one)) == (1, 0)


@given(st.text("[]|#` ab\n", max_size=30))
def test_a_mentioned_name_is_plain_and_stands_in_the_text(text):
    for name in mentioned_names(text):
        assert name == name.strip() != "" and not set(name) & set("[]|#\n")


def test_a_shell_test_and_code_mention_nothing():
    assert mentioned_names("if [[ -f a ]]; `[[b]]`\n```\n[[miners]]\n```\n[[c#d]] [[e f|g]] [[c]]") == ["c", "e f"]


def test_export_and_import_carry_everything_and_refuse_a_bad_annotation(home, castle, tmp_path, cache):
    memories = castle.memories
    memories.remember("One, after [[two]].", name="one", type="decision", description="d", importance=0.1, pinned=True)
    memories.remember("Two.", name="two")
    memories.link("one", "two", "contradicts")
    memories.retract(memories.remember("Three.").id, reason="wrong")
    lines = "".join(json.dumps(value) + "\n" for value in castle.export(include_historical=True))

    with closing(Home(tmp_path / "other", cache)) as other:
        for old, new in (('"importance": 0.1', '"importance": 7'), ('"contradicts"', '"likes"')):
            with fails("import::invalid"):
                other.castle.import_(io.BytesIO(lines.replace(old, new).encode()))
        other.castle.import_(io.BytesIO(lines.encode()))
        assert other.castle.memories.list(include_historical=True) == memories.list(include_historical=True)
        assert other.castle.digest("rocket") == castle.digest()

    castle.export_markdown(tmp_path / "pages")
    page = (tmp_path / "pages/rocket/memories/one.md").read_text()
    assert all(line in page for line in ("type: decision", "pinned: true", "- mentions: two", "- contradicts: "))


def test_the_command_writes_corrects_and_shows(home):
    added = home.json("memory", "add", "Use", "-v", "tabs.", "--name", "indent", "--type", "preference", "--pin")
    assert added["drawer"]["content"] == "Use -v tabs."
    other = home.json("memory", "add", "--agent", "codex", stdin=b"\xef\xbb\xbfNever [[indent]] by tabs.\r\n")
    assert other["drawer"]["content"] == "Never [[indent]] by tabs."
    assert home.json("memory", "link", other["short_id"], "indent", "--kind", "contradicts") == {"created": True}
    _, shown = home.terminal("memory", "show", "indent")
    assert all(part in shown for part in ("preference", "pinned", "by the user", "← contradicts", "← mentions"))

    assert home.json("show", "indent")["thread"]["drawer"] == added["id"]
    assert home.json("memory", "unlink", "indent", other["id"]) == {"removed": 1}
    assert home.json("memory", "set", "indent", "--importance", "0,9")["importance"] == 0.9
    assert home.json("memory", "unpin", "indent")["pinned"] is False
    assert home.json("memory", "supersede", "indent", "Use spaces.")["drawer"]["supersedes"] == added["id"]
    assert home.json("memory", "retract", other["id"], "--reason", "\x1b[2Jsettled")["reason"] == "settled"
    assert [memory["drawer"]["content"] for memory in home.json("memory", "list")] == ["Use spaces."]
    assert home.error("memory", "set", "indent")["code"] == "cli::usage"
    assert home.error("memory", "pin", added["short_id"])["code"] == "memory::not_current"
