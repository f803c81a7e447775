"""The real MCP client, over both transports."""

import json

import pytest
from mcp_types import Implementation

from support.clients import over_http, over_stdio, shared_daemon
from support.daemon import eventually

ENDLESS = "def acquire(self, run):\n    import time\n    time.sleep(600)\n    yield Raw('a', 'b')"


@pytest.fixture(scope="module")
def shared(tmp_path_factory, cache):
    with shared_daemon(tmp_path_factory, cache) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def agent(shared):
    with over_http(shared) as connected:
        yield connected


def saying(content, **more):
    return {"items": [{"destination": "project", "content": content, **more}]}


def mines_searches_and_checkpoints(agent, folder, word):
    (folder / "plan.md").write_text(f"The {word} launches on Tuesday.")
    job = agent.mine(path=str(folder))
    assert (job["status"], job["requested_by"]) == ("completed", "mcp")
    (hit,) = agent("search", query=word)
    assert hit["content"] == f"The {word} launches on Tuesday."
    assert hit["source"]["uri"].endswith("plan.md") and hit["provenance"]["job_id"] == job["id"]
    saved = agent("checkpoint", payload=saying(f"We postponed the {word}."))
    assert (saved["status"], saved["result"]["items"]) == ("completed", 1)
    found = agent("recall", query=word, wing="projects")
    assert [each["id"] for each in found] == saved["result"]["drawers"]


def test_an_agent_mines_its_own_project_over_stdio_with_no_daemon(home):
    project = home.write({".git/HEAD": "", "src/.keep": ""}, "rocket")
    with over_stdio(home, project / "src") as agent:
        mines_searches_and_checkpoints(agent, project, "rocket")
        woken = agent("wake_up")
        assert (woken["project"], len(woken["recent_highlights"])) == ("rocket", 1)
        beside = home.write({"a.md": "private"}, "rocket-secrets")
        assert agent.error("mine", path=str(beside))["code"] == "mining::not_allowed"
        assert agent("set_mode", mode="read_only") == {"mode": "read_only"}
        assert agent.error("mine", path=str(project))["code"] == "mode::forbidden"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_agent_mines_searches_and_checkpoints_over_http(shared, mode):
    with over_http(shared, mode=mode) as agent:
        mines_searches_and_checkpoints(agent, shared.home.write({}, f"allowed/{mode}"), mode)


def test_the_home_folder_is_no_project_and_an_unfinished_job_outlasts_its_agent(home):
    home.add_source(ENDLESS)
    with over_stdio(home, home.path, mode="legacy") as agent:
        assert agent.error("mine", path=str(home.write({})))["code"] == "mining::not_allowed"
        id = home.castle.mine("tested", detach=True).id
        assert agent("job_pause", id=id) == {"status": "pause_requested"}
        assert agent("job_resume", id=id) == {"status": "resumed"}
        eventually(lambda: agent("job_get", id=id)["status"] == "running")
    assert home.castle.jobs.get(id).status == "queued"


def test_stdio_reads_on_past_rubbish_and_cannot_be_talked_out_of_its_mode(home):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    with home.start("mcp", "--mode", "read_only", stdin=-1) as process:

        def ask(method, params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            process.stdin.write(b"\xff{\n[]\n" + json.dumps(message).encode() + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())["result"]

        assert ask("initialize", hello)["serverInfo"]["name"] == "memcastle"
        answer = ask("tools/call", {"name": "memcastle_set_mode", "arguments": {"mode": "full"}})
        assert json.loads(answer["content"][0]["text"]) == {"mode": "read_only"}
        out, err = process.communicate()
    assert (process.returncode, out, b"Traceback" in err) == (0, b"", False)


def test_no_tool_administers_anything_and_each_is_described_in_a_flat_schema(agent):
    tools = {tool.name.removeprefix("memcastle_"): tool for tool in agent.tools()}
    reading = """read timeline digest entity fact_history status search recall drawer_get links audit
        history wake_up diary_read job_list job_get miner_list miner_get trigger_list trigger_get""".split()
    others = "remember correct set_mode diary_write checkpoint mine job_pause job_resume job_retry job_cancel"
    assert {name: tool.annotations.read_only_hint for name, tool in tools.items()} == (
        dict.fromkeys(reading, True) | dict.fromkeys(others.split(), False)
    )
    for tool in tools.values():
        assert tool.title and tool.description and "$ref" not in json.dumps(tool.input_schema)
        assert not {"yes", "allow_broaden", "consent"} & {*tool.input_schema["properties"]}


def test_only_what_cancels_or_reaches_out_has_the_marks_for_which_codex_asks_first(agent):
    writing = [tool for tool in agent.tools() if not tool.annotations.read_only_hint]
    assert [tool.name for tool in writing if tool.annotations.destructive_hint is not False] == ["memcastle_job_cancel"]
    assert [tool.name for tool in writing if tool.annotations.open_world_hint is not False] == ["memcastle_mine"]


def test_a_mode_belongs_to_its_session(shared):
    with over_http(shared, mode="legacy") as one, over_http(shared, mode="legacy") as other:
        entry = {"agent_identity": "moody", "wing": "modes", "content": "a mood"}
        one("set_mode", mode="read_only")
        assert one.error("diary_write", **entry)["code"] == "mode::forbidden"
        assert one.error("checkpoint", payload=saying("a"))["code"] == "mode::forbidden"
        assert one.error("remember", content="a")["code"] == "mode::forbidden"
        assert other("diary_write", **entry)["created"]
        (hit,) = one("search", query="mood")
        one("set_mode", mode="disabled")
        reads = {
            "search": {"query": "mood"},
            "drawer_get": {"drawer_id": hit["id"]},
            "history": {"drawer_id": hit["id"]},
            "wake_up": {"agent_identity": "moody"},
            "diary_read": {"agent_identity": "moody", "wing": "modes"},
            "read": {"id": hit["id"]},
        } | {name: {} for name in ("timeline", "digest", "job_list", "miner_list", "trigger_list")}
        for tool, arguments in reads.items():
            assert one.error(tool, **arguments)["code"] == "mode::forbidden", tool
        assert (one("status")["mode"], other("status")["mode"]) == ("disabled", "full")
        one("set_mode", mode="full")
        assert one("diary_write", **entry)["created"] is False


def test_without_a_session_the_header_sets_the_mode_and_no_tool_can_lift_it(shared, agent):
    error = agent.error("set_mode", mode="disabled")
    assert "the mode is unchanged" in error["error"] and agent("status")["mode"] == "full"
    assert "`X-MemCastle-Mode: disabled`" in error["help"] and "`memcastle mcp --mode disabled`" in error["help"]
    header = {"X-MemCastle-Mode": "read_only"}
    with over_http(shared, header) as bound:
        assert bound.error("checkpoint", payload=saying("a"))["code"] == "mode::forbidden"
    with over_http(shared, header, mode="legacy") as bound:
        assert bound("set_mode", mode="full") == {"mode": "read_only"}


def test_a_long_hit_shows_its_match_and_can_be_read_whole_in_parts(shared, agent):
    text = "filler wörds " * 3000 + "the haystack's needle " + "more filler " * 1000
    shared.home.castle.drawers.create("long/one", text)
    (hit,) = agent("search", query="needle")
    assert "needle" in hit["content"] and 19_000 < len(hit["content"]) < 20_000
    assert hit["truncated"]["chars"] == len(text)
    whole, offset = "", 0
    while offset is not None:
        part = agent("drawer_get", drawer_id=hit["id"], offset=offset)
        whole, offset = whole + part["content"], part["truncated"]["next_offset"]
    assert whole == text


def test_an_agent_remembers_corrects_and_finds_it_in_the_digest_and_the_timeline(shared):
    with over_http(shared, client_info=Implementation(name="cursor", version="1")) as agent:
        first = agent("remember", content="Glaze on Mondays.", type="decision", project="kiln", tags=["plan"])
        assert (first["author"], first["type"], first["drawer"]["tags"]) == ("the agent cursor", "decision", ["plan"])
        second = agent("correct", id=first["short_id"], action="supersede", content="Glaze on Fridays.")
        assert second["drawer"]["supersedes"] == first["id"]
        other = agent("remember", content="The kiln is shared.", project="kiln")
        assert agent("correct", id=second["id"], action="link", other=other["id"])["links_changed"] == 1
        digest = agent("digest", project="kiln")
        assert (digest["decisions"][0]["text"], digest["folded"]) == ("Glaze on Fridays.", 1)
        page = agent("timeline", project="kiln", limit=1)
        rest = agent("timeline", project="kiln", cursor=page["next_cursor"])
        assert [thread["drawer"] for thread in page["threads"] + rest["threads"]] == [other["id"], second["id"]]
        (part,) = agent("read", id=first["short_id"])["parts"]
        assert (part["content"], part["superseded_by"]) == ("Glaze on Mondays.", second["id"])


def test_history_gives_the_versions_oldest_first(shared, agent):
    drawers = shared.home.castle.drawers
    first = drawers.create("past/room", "first").drawer.id
    drawers.supersede(first, "second")
    versions = agent("history", drawer_id=first)["versions"]
    assert [each["content"] for each in versions] == ["first", "second"]


def test_an_agent_reads_and_runs_saved_miners_and_steers_their_jobs(shared, agent):
    home = shared.home
    home.add_source("def acquire(self, run):\n    raise ValueError('broken')\n    yield")
    home.castle.miners.set("saved", source="tested", locator="somewhere")
    home.castle.triggers.set("hourly", miner="saved", type="poll", settings={"every": "1h"})
    assert agent("miner_list")["miners"] == [agent("miner_get", name="saved")]
    assert agent("trigger_list")["triggers"] == [agent("trigger_get", name="hourly")]
    job = agent.mine(miner="saved")
    assert job["status"] == "failed" and "broken" in job["error"]
    assert [each["id"] for each in agent("job_list", status="failed")] == [job["id"]]
    home.add_source(ENDLESS)
    assert agent("job_retry", id=job["id"]) == {"status": "retried"}
    assert agent("job_cancel", id=job["id"]) == {"status": "cancel_requested"}
    eventually(lambda: agent("job_get", id=job["id"])["status"] == "cancelled")


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "says"),
    [
        ("serch", {}, "mcp::tool_not_found", "memcastle_search"),
        ("search", {}, "input::invalid", "query: Field required"),
        ("search", {"query": "a", "wings": "b"}, "input::invalid", "wings: is not a known"),
        ("search", {"query": "a", "limit": -1}, "input::invalid", "limit"),
        ("search", {"query": "a", "as_of": "soon"}, "input::invalid", "soon"),
        ("mine", {}, "input::invalid", "either `path`"),
        ("mine", {"path": "."}, "input::invalid", "not absolute"),
        ("mine", {"miner": "a", "wing": "b"}, "input::invalid", "`miner` alone"),
        ("checkpoint", {"payload": 1}, "input::invalid", "payload: "),
        ("checkpoint", {"payload": saying("a", fact={})}, "input::invalid", "items.0.fact.op"),
        ("job_get", {"id": "nothing"}, "job::not_found", "nothing"),
    ],
)
def test_a_bad_call_is_an_error_result_that_says_what_is_wrong(agent, tool, arguments, code, says):
    error = agent.error(tool, **arguments)
    assert error["code"] == code and says in error["error"] + error["help"]


def test_a_payload_may_be_json_text_and_null_leaves_an_argument_out(agent):
    payload = json.dumps(saying("sent as text", wing=None, source={"kind": None}))
    assert agent("checkpoint", payload=payload, emergency=None)["result"]["items"] == 1
