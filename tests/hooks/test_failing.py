"""Whatever goes wrong costs the agent nothing, and `doctor` tells of it until the hook works again."""

import gzip
import json
import os
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import apsw
import pytest

from support.home import fails
from support.hooks import Agent
from support.transcripts import Claude

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


@pytest.fixture
def agent(home):
    home.castle.memories.remember("The valve sticks.", project="rocket")
    return Agent(home)


def transcript(home):
    home.castle.sources.enable("claude")
    return home.write({"s.jsonl": str(Claude().user("Hello"))}, ".claude/projects/rocket") / "s.jsonl"


def logged(agent):
    return "".join(path.read_text() for path in agent.state.glob("failures/*"))


def test_a_bad_command_line_exits_with_0(home, agent):
    lines = ["hook", "hook clod", "hook codex --recal", "--fast hook codex", "hook codex --palace", f"hook pi {TOKEN}"]
    for line in lines:
        status, out, err = home.run(*line.split(), stdin=agent.event("start"))
        assert (status, out) == (0, "") and "memcastle hook AGENT" in err
    (finding,) = [finding for finding in home.castle.doctor() if finding.area == "hooks"]
    assert finding.status == "warning" and "cli::usage" in finding.summary and TOKEN not in logged(agent)
    assert agent.start() and agent.complaints() == []
    assert "AGENT" in home.run("hook", "--help")[1]


def test_malformed_input_is_logged_once_without_its_text(home, agent):
    inputs = [b"", b"\xff\xfe\0", b"[]", b'{"prompt": "private"', b'{"prompt": "private"}', b'{"a":' * 9_999 + b"}"]
    inputs += [agent.event("start", cwd=["private"]), agent.event("end", transcript_path="private\0")]
    for sent in inputs:
        status, out, err = home.run("hook", "claude-code", stdin=sent)
        assert (status, out) == (0, "") and "the event on standard input" in err
    (complaint,) = agent.complaints()
    assert "hook::invalid_event" in complaint and "private" not in logged(agent)
    assert agent.send("start", hook_event_name="PreToolUse") is None and agent.complaints() == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.slow
def test_an_event_may_have_a_byte_order_mark_and_crlf(home, agent, encoding):
    text = json.dumps(json.loads(agent.event("start")), indent=1).replace("\n", "\r\n") + "\r\n"
    assert "valve" in home.run("hook", "codex", stdin=text.encode(encoding))[1]


def test_a_broken_config_is_reported_until_it_is_mended_and_the_report_expires(home, agent):
    config = home.write({"config.toml": "[palace"}, ".config/memcastle") / "config.toml"
    assert agent.start() == agent.prompt("valve") == ""
    config.unlink()
    assert ["config::invalid" in complaint for complaint in agent.complaints()] == [True, True]
    assert agent.start()
    (complaint,) = agent.complaints()
    assert "failed to recall" in complaint
    os.utime(agent.state / "failures/claude-code.recall.json", (0, 0))
    assert agent.complaints() == []


def test_only_a_mistake_in_a_table_that_it_reads_stops_an_injection(home, agent):
    home.environ["MEMCASTLE_PORT"] = "high"
    home.write({"config.toml": 'jobs = 1\n[mining]\nchunk_chars = "many"'}, ".config/memcastle")
    assert "valve" in agent.start()
    home.write({"config.toml": '[hooks]\nauthors = "mine"'}, ".config/memcastle")
    assert agent.start() == ""


@pytest.mark.slow
def test_a_state_folder_that_cannot_be_written_stops_no_injection(home, agent):
    home.environ["XDG_STATE_HOME"] = str(home.write({"file": ""}) / "file")
    assert "valve" in agent.start()
    assert agent.send("end") is None


def test_the_deadline_holds_for_an_open_input_a_locked_palace_and_a_silent_server(home, agent):
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as db, socket.create_server(("127.0.0.1", 0)) as mute:
        home.close()
        db.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()
        url = f"postgresql://me:{TOKEN}@127.0.0.1:{mute.getsockname()[1]}/palace"
        hooks = [
            home.start("hook", "pi", stdin=subprocess.PIPE),
            home.start("hook", "codex", stdin=subprocess.PIPE),
            home.start("hook", "gemini", stdin=subprocess.PIPE, env=home.environ | {"MEMCASTLE_STORE_URL": url}),
        ]
        for hook in hooks[1:]:
            hook.stdin.write(agent.event("start"))
            hook.stdin.flush()
        for hook in hooks:
            assert hook.wait(30) == 0 and hook.communicate()[0] == b""
    assert sum("hook::timed_out" in complaint for complaint in agent.complaints()) == 3
    assert TOKEN not in logged(agent)


@pytest.mark.slow
def test_a_whole_event_is_answered_although_the_input_stays_open_and_a_writer_is_at_work(home, agent):
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as db:
        db.execute("BEGIN IMMEDIATE")
        hook = home.start("hook", "codex", stdin=subprocess.PIPE)
        hook.stdin.write(agent.event("start"))
        hook.stdin.flush()
        assert hook.wait(30) == 0 and b"valve" in hook.communicate()[0]


@pytest.mark.parametrize(
    ("mode", "injects"), [("Read-Only", True), ("disabled", False), ("OFF", False), ("ful", False)]
)
def test_the_memory_mode_is_honoured_and_a_typo_means_off(home, agent, mode, injects):
    home.environ["MEMCASTLE_MODE"] = mode
    assert bool(agent.start("--mode", "full")) == injects
    agent.send("end")
    assert not (agent.state / "spools").exists()
    del home.environ["MEMCASTLE_MODE"]
    assert bool(agent.complaints()) == (mode == "ful")


def old_palace(home):
    released = gzip.decompress((Path(__file__).parents[1] / "released/0.1/palace.db.gz").read_bytes())
    return home.write({"palace.db": released}, home.palace) / "palace.db"


def test_no_hook_migrates_a_palace(home):
    agent = Agent(home)
    file = old_palace(home)
    before = file.read_bytes()
    assert agent.start() == agent.prompt("valve") == ""
    with fails("hook::migration_pending"):
        agent.mine(transcript(home))
    assert file.read_bytes() == before and logged(agent).count("memcastle migrate") == 2


@pytest.mark.slow
def test_a_session_that_could_not_be_mined_waits_for_the_next_hook(home):
    agent = Agent(home)
    old_palace(home)
    agent.send("end", transcript_path=transcript(home))
    agent.wait_for_workers()
    assert "hook::migration_pending" in logged(agent)
    home.castle.migrate()
    Agent(home, session="s2").send("end", transcript_path=home.path / "missing.jsonl")
    agent.wait_for_workers()
    assert home.castle.search("hello") and agent.complaints() == []
