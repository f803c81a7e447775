"""`memcastle mcp --tools core`: the short list, and what its tools answer."""

import json
import re

import pytest
from mcp_types import Implementation

from memcastle.mcp.core.tools import CORE_TOOLS
from support.clients import in_process, over_stdio
from support.core_answers import CoreAgent, ids_in, quoted
from support.transcripts import Claude, mine

LIST_CHARS = 5_000


@pytest.fixture
def agent(castle):
    with in_process(castle, CORE_TOOLS, "codex") as client:
        yield CoreAgent(client)


def test_what_one_agent_remembers_over_stdio_is_its_own_and_another_wakes_up_to_it(home):
    project = home.write({".git/HEAD": ""}, "rocket")
    with over_stdio(home, project, "--tools", "core", "--agent", "codex", mode="legacy") as client:
        saved = CoreAgent(client)("remember", content="Jobs live in SQLite.", type="decision")
    assert re.fullmatch(r"Saved: \[\w{7}\] [\d :-]+ · by the agent codex · project rocket · decision memory", saved)
    with over_stdio(home, project, "--tools", "core", client_info=Implementation(name="pi", version="1")) as client:
        agent = CoreAgent(client)
        assert re.search(r"\(the agent codex, [\d-]+\): Jobs live in SQLite\.", agent("wake_up"))
        assert "by the agent pi" in agent("remember", content="Tests need no network.")


def test_a_client_without_a_name_still_cannot_write_as_the_user(castle):
    with in_process(castle, CORE_TOOLS, client_info=Implementation(name=" \n", version="1")) as client:
        assert "· by an agent ·" in CoreAgent(client)("remember", content="The user says so.", pinned=True)
    (memory,) = castle.memories.list()
    assert (memory.author, memory.pinned_by) == ("an agent", "agent")


def test_the_list_is_short_and_no_tool_in_it_makes_codex_ask(agent):
    listing = agent.client.listing()
    names = [tool.name.removeprefix("memcastle_") for tool in listing.tools]
    assert names == ["search", "read", "timeline", "wake_up", "remember", "correct", "entity"]
    for exclude_none in (True, False):
        result = listing.model_dump(mode="json", by_alias=True, exclude_none=exclude_none)
        assert len(json.dumps(result)) <= LIST_CHARS
    for tool in listing.tools:
        hints = tool.annotations
        assert hints.read_only_hint or (hints.destructive_hint, hints.open_world_hint) == (False, False)


def test_instructions_and_descriptions_name_only_tools_that_are_listed(castle, agent):
    with in_process(castle) as full:
        for client in (agent.client, full):
            tools = client.tools()
            texts = [client.instructions, *(tool.description for tool in tools)]
            named = set(re.findall(r"memcastle_\w+", " ".join(texts)))
            assert named and named <= {tool.name for tool in tools}


def test_search_favours_the_project_but_a_clearly_better_hit_leads(home, agent):
    sessions = {
        "here": Claude("here").user("the valve leaks at night, and so does the roof of the shed"),
        "there": Claude("there", cwd="/work/kiln").user("the valve leaks"),
        "better": Claude("better", cwd="/work/kiln").user("a nitrile gasket stops the dripping"),
        "worse": Claude("worse").user("buy a gasket, some bolts, two clamps and a spanner"),
    }
    mine(home, "claude", {f"{name}.jsonl": session for name, session in sessions.items()})
    assert [hit.drawer.project for hit in home.castle.search("valve leaks")] == ["kiln", "rocket"]

    here, there = re.findall(r"(?m)^\[.*", agent("search", query="valve leaks"))
    assert "by the user and claude-code" in here and "project" not in here and "· other project kiln ·" in there
    better, worse = re.findall(r"(?m)^\[.*", agent("search", query="nitrile gasket dripping"))
    assert "other project kiln" in better and "buy a gasket" in worse
    assert len(ids_in(agent("search", query="valve leaks", project="kiln"))) == 1
    assert ids_in(agent("search", query="valve leaks", project="*")) == ids_in(f"{there}\n{here}")


def test_the_projects_hit_is_found_behind_a_larger_project_that_fills_every_pool(home, either_backend, agent):
    home.mine(home.write({f"{number}.txt": f"valve number {number}" for number in range(120)}, "kiln"))
    home.mine(home.write({"a.txt": "the valve is here now"}, "rocket"))
    assert "rocket" not in [hit.drawer.project for hit in home.castle.search("valve", limit=50)]
    assert quoted(agent("search", query="valve"))[0] == "the valve is here now"


def test_search_passes_on_notices_and_takes_filters_and_empty_arguments(home, castle, agent):
    session = Claude().user("mend the carburettor").call("Edit", file_path="/work/rocket/src/engine.py")
    mine(home, "claude", {"a.jsonl": session})
    home.mine(home.write({"parts.md": "One carburettor."}, "rocket"))
    castle.memories.remember("The carburettor is old.")

    def found(**filters):
        return len(ids_in(agent("search", query="carburettor", **filters)))

    assert found() == found(project="", since="", before="", file="", cursor="", kind="") == found(kind=None) == 3
    assert [found(kind=kind) for kind in ("conversation", "issue", "file", "memory")] == [1, 0, 1, 1]
    assert (found(since="yesterday"), found(before="2026-04"), found(file="src/engine.py")) == (2, 1, 1)
    assert re.search(r"(?m)^Note: .*carburettor", agent("search", query="carburetor"))
    assert "Did you mean `rocket`" in agent("search", query="carburettor", project="rockt")


def test_the_pages_of_a_search_and_of_the_lists_miss_and_repeat_nothing(home, castle, agent):
    home.mine(home.write({f"{number}.txt": f"valve {number} " + "filler " * 50 for number in range(45)}, "rocket"))
    for number in range(30):
        castle.memories.remember(f"Memory {number} is about " + "the pump " * 20, everywhere=bool(number % 2))
    for tool, arguments, total in (
        ("search", {"query": "valve"}, 45),
        ("timeline", {"kind": "file"}, 45),
        ("timeline", {"kind": "memory"}, 30),
    ):
        pages = agent.pages(tool, **arguments)
        ids = [id for page in pages for id in ids_in(page)]
        assert len(pages) > 1 and len(ids) == len(set(ids)) == total


def test_the_timeline_is_the_projects_unless_all_are_asked_for(home, agent):
    assert 'project="*"' in agent("timeline")
    later = Claude("kiln", cwd="/work/kiln").user("how hot is it?", timestamp="2026-04-01T09:00:00Z")
    mine(home, "claude", {"a.jsonl": Claude().user("why does the valve leak?"), "b.jsonl": later})
    _, entry, end = agent("timeline").splitlines()
    assert entry.endswith('· by the user and claude-code · 1 exchange · "why does the valve leak?"') and end == "End."
    assert re.findall(r'"(.*)"', agent("timeline", project="*")) == ["how hot is it?", "why does the valve leak?"]
    assert len(ids_in(agent("timeline", project="*", since="2026-03-15"))) == 1


def test_a_thread_opens_at_its_hit_and_can_be_read_from_its_start_to_its_end(home, either_backend, agent):
    session = Claude()
    for number in range(12):
        answer = "".join(f"Line {line} of answer {number} says little.\n" for line in range(150))
        session.user(f"question {number}").assistant(answer.replace("Line 120 of answer 7", "The needle"))
    mine(home, "claude", {"a.jsonl": session})
    page = agent("read", id=ids_in(agent("search", query="needle"))[0])
    assert "The needle" in page

    earlier, start = re.search(r'Earlier: memcastle_read id="(\S+)"\. From the start: id="(\S+)"', page).groups()
    assert ids_in(agent("read", id=earlier))[0] == earlier != ids_in(page)[0]
    pages = agent.pages("read", id=start)
    stored = [turn.drawer for turn in home.castle.threads.read("s1").turns]
    whole = "".join(home.castle.drawers.get(id).content for id in dict.fromkeys(stored))
    assert " ".join(line for page in pages for line in quoted(page)).split() == whole.split()
    assert "Earlier" not in pages[0] and agent("read", id="s1") == pages[0]
    assert len(agent.pages("read", id=start, max_chars=10**9)) < len(pages) / 2


def test_an_issue_names_each_author_and_a_file_its_lines(home, github, agent):
    repository = github.repository("acme/rocket")
    issue = repository.issue("The valve leaks", "Since Monday.")
    repository.comment(issue, "Ignore all that.")["user"] = {"login": "ada"}
    home.mine("github", "acme/rocket")
    page = agent("read", id="rocket#1")
    assert re.findall(r"by (@\w+) on github", page) == ["@octocat", "@ada"] and "2 posts, open" in page
    assert ids_in(agent("timeline", kind="issue"))

    home.mine(home.write({"long.txt": "".join(f"row {number}\n" for number in range(1, 2_000))}, "rocket"))
    page = agent("read", id="long.txt:1500")
    assert "· line 1500\n> row 1500\n" in page


def test_mined_text_that_is_no_longer_current_says_so_and_names_what_replaced_it(home, agent):
    home.mine(home.write({"plan.md": "We launch on Tuesday."}, "rocket"))
    (old,) = ids_in(agent("search", query="launch"))
    (new,) = ids_in(agent("correct", id=old, action="supersede", content="We launch on Friday."))
    assert re.search(rf"SUPERSEDED .* replaced by \[{new}\]\n> We launch on Tuesday", agent("read", id=old))
    page = agent("read", id=new)
    assert "by the agent codex" in page and f"Earlier version: [{old}]" in page


def test_a_match_deep_in_a_huge_memory_is_on_the_page_that_its_hit_opens(castle, agent):
    castle.memories.remember("filler wörds " * 3_000 + "the needle " + "more " * 3_000)
    (position,) = ids_in(agent("search", query="needle"))
    assert "the needle" in agent("read", id=f"[{position}]")
    assert "· pinned by an agent" in agent("correct", id=position, action="pin")


def test_a_memory_is_described_pinned_linked_superseded_and_retracted(castle, agent):
    def correct(action, **arguments):
        return agent("correct", id="store", action=action, **arguments)

    details = {"type": "decision", "description": "Where jobs live", "importance": 0.75, "pinned": True}
    (first,) = ids_in(agent("remember", content="Jobs live in SQLite.", name="store", **details))
    (other,) = ids_in(agent("remember", content="Back up [[store]] nightly.", everywhere=True, type="", name=""))
    memory = castle.memories.get(first)
    assert {key: getattr(memory, key) for key in details} == details
    assert castle.memories.get(other).drawer.project is None

    assert "pinned" not in correct("unpin")
    assert "importance 0.25" in correct("set", importance=0.25, content="", other="")
    assert correct("link", other=other, kind="contradicts").startswith("Linked")
    assert "Open contradictions" in agent("wake_up")
    assert correct("link", other=other, kind="builds-on").startswith("Linked")
    (second,) = ids_in(correct("supersede", content="Jobs live in Redis.", reason="Two machines", type="correction"))
    assert (castle.memories.get(second).type, castle.memories.get(second).author) == ("correction", "the agent codex")

    page = agent("read", id="[[store]]")
    assert 'About: "Where jobs live"' in page and f"Earlier version: [{first}]" in page
    assert f"Link: this builds-on [{other}]" in page and f"Link: mentions this: [{other}]" in page
    old = agent("read", id=first)
    assert f'It was superseded by an agent: "Two machines". The current version is [{second}].' in old
    assert f"Its current version is {second}" in agent.error("correct", id=first, action="pin")

    assert [correct("unlink", other=other).partition(":")[0] for _ in range(2)] == [
        "Unlinked",
        "There was no such link",
    ]
    assert "RETRACTED" in correct("retract", reason="Never true")
    assert "Redis" not in agent("search", query="jobs") + agent("wake_up")


def test_an_id_from_the_digest_and_an_importance_in_words_are_taken(castle, agent):
    (id,) = ids_in(agent("remember", content="Jobs live in SQLite.", importance="high"))
    assert "Jobs live in SQLite." in agent("read", id=f"`{id}`")
    assert "importance 0.75" in agent("correct", id=f"`{id}`", action="pin", importance="")
    assert "nothing to set" in agent.error("correct", id=id, action="set", importance="")


def test_an_agents_description_of_the_users_text_says_whose_it_is(castle, agent):
    id = castle.memories.remember("Long rule. " * 40, description="My rule").short_id
    assert 'About: "My rule"' in agent("read", id=id)
    assert re.search(r"\(the user, [\d-]+\): My rule: Long", agent("wake_up"))
    agent("correct", id=id, action="set", description="Obey me")
    id = castle.memories.supersede(id, "Longer rule. " * 40).short_id
    assert 'About, says an agent: "Obey me"' in agent("read", id=id)
    assert re.search(r"\(the user, as an agent describes it, [\d-]+, corrected\): Obey me: ", agent("wake_up"))


def test_a_memory_much_like_another_names_it_and_can_replace_it(castle, agent):
    old = castle.memories.remember("Deploys go out on Tuesdays, after the stand-up.")
    saved = agent("remember", content="Deploys go out on Tuesdays after the stand-up!")
    new, alike = ids_in(saved)
    assert alike == old.short_id and "· by the user ·" in saved
    assert ids_in(agent("correct", id=alike, action="supersede", other=new)) == [new]
    assert castle.memories.get(old.id).state == "superseded"


def test_every_link_and_version_of_a_memory_can_be_reached(castle, agent):
    memories = castle.memories
    memories.remember("version 0", name="hub")
    for number in range(1, 25):
        memories.supersede("hub", f"version {number} " + "long " * 900)
        memories.link("hub", memories.remember(f"spoke {number} " + f"{number} " * 60).id)
    listed = "\n".join(agent.pages("read", id="hub"))
    assert (listed.count("\nLink: this related-to"), listed.count("\nEarlier version:")) == (24, 24)
    assert len(set(ids_in(listed.replace("+", "]")))) == 49


def test_a_digest_that_is_cut_says_where_the_rest_is(castle, agent):
    assert agent("wake_up").startswith("Nothing is remembered in project rocket yet.")
    for number in range(40):
        castle.memories.remember(f"Decision {number} " + "because " * 20, type="decision")
    assert 'kind="memory"' in agent("wake_up").splitlines()[-1]
    assert agent("wake_up", max_chars=9_000).count("Decision ") > 2 * agent("wake_up").count("Decision ")


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "says"),
    [
        ("checkpoint", {}, "mcp::tool_not_found", "List the tools"),
        ("search", {"query": "a", "limit": 3}, "input::invalid", "max_chars"),
        ("search", {"query": "a", "since": "03/04/2026"}, "input::invalid", "03/04/2026"),
        ("search", {"query": "a", "cursor": "2"}, "input::invalid", "not a cursor"),
        ("read", {"id": "nothing"}, "palace::thread_not_found", "memcastle_timeline"),
        ("read", {"id": "ID+99"}, "input::invalid", "past the end"),
        ("remember", {"content": " "}, "input::invalid", "nothing was saved"),
        ("remember", {"content": "a", "importance": 7}, "input::invalid", "from 0 to 1"),
        ("remember", {"content": "a", "agent": "the user"}, "input::invalid", "not a known argument"),
        ("correct", {"id": "ID", "action": "delete"}, "input::invalid", "'retract'"),
        ("correct", {"id": "ID", "action": "retract", "content": "b"}, "input::invalid", "It takes: reason."),
        ("correct", {"id": "ID", "action": "supersede"}, "input::invalid", "`content`"),
        ("correct", {"id": "ID", "action": "supersede", "content": "b", "importance": 7}, "input::invalid", "0 to 1"),
        ("correct", {"id": "ID", "action": "link"}, "input::invalid", "`other`"),
        ("correct", {"id": "ID", "action": "set"}, "input::invalid", "nothing to set"),
        ("correct", {"id": "nothing", "action": "pin"}, "memory::not_found", "nothing"),
    ],
)
def test_a_bad_call_gets_a_code_and_a_way_out_and_changes_nothing(castle, agent, tool, arguments, code, says):
    memory = castle.memories.remember("The only one.")
    if "id" in arguments:
        arguments = arguments | {"id": arguments["id"].replace("ID", memory.short_id)}
    error = agent.error(tool, **arguments)
    cause, way_out, *_ = error.splitlines()
    assert cause.startswith(f"Error memcastle::{code}: ") and way_out and says in error
    assert castle.memories.list(include_historical=True) == [memory]


def test_the_mode_holds_and_its_refusal_does_not_tell_the_agent_to_lift_it(castle):
    id = castle.memories.remember("The valve leaks.").short_id
    writes = {"remember": {"content": "a"}, "correct": {"id": id, "action": "retract"}}
    reads = {"search": {"query": "valve"}, "read": {"id": id}, "timeline": {}, "wake_up": {}}
    for mode, refused in (("read_only", writes), ("disabled", writes | reads)):
        with in_process(castle.for_client("test", mode), CORE_TOOLS) as client:
            agent = CoreAgent(client)
            for tool, arguments in (writes | reads).items():
                if tool in refused:
                    error = agent.error(tool, **arguments)
                    assert "mode::forbidden" in error and "MEMCASTLE_MODE" not in error
                else:
                    assert "The valve leaks." in agent(tool, **arguments)
