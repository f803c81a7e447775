import json
import resource

import pytest

from memcastle.catalog import wording
from memcastle_registry.project import read_manifest
from support.agent_files import START, by_document, chat, event, events, lines, request
from support.home import skips
from support.recordings import ROOT

VALVE = {"path": "/work/rocket/valve.py", "scheme": "file"}


@pytest.fixture(autouse=True)
def _enabled(home):
    home.castle.sources.enable("copilot")


def call(tool, **arguments):
    return event(
        "assistant.message", content="", toolRequests=[{"toolCallId": tool, "name": tool, "arguments": arguments}]
    )


def test_the_cli_keeps_words_and_work_and_no_noise(home):
    log = events(
        "s",
        event("session.context_changed", cwd="/work/rocket", branch="fix-valve"),
        event("system.message", content="You are a terminal assistant"),
        event("user.message", "u1", content="Fix the valve", transformedContent="<current_datetime>"),
        event("user.message", content="The body of a skill", source="skill-pdf"),
        call("bash", command="make test"),
        event("tool.execution_complete", success=True, result={"content": "no seal\n<exited with exit code 2>"}),
        call("ask_user", question="Which seal?", choices=["Rubber", "Cork"]),
        event("tool.execution_complete", toolCallId="ask_user", result={"content": "User selected: Cork"}),
        call("str_replace_editor", command="create", path="seal.py", file_text="the whole file"),
        event(
            "tool.execution_complete", success=False, error={"code": "rejected", "message": "User feedback: Not there"}
        ),
        call("write_bash", input="hunter2"),
        event("user.message", agent="a", content="Look for leaks"),
        event("assistant.message", agent="a", content="None found", reasoningText="hmm"),
        call("task_complete", summary="The valve holds."),
        event("novel.speech", content="something new"),
    )
    written = {"s/events.jsonl": log + "{broken\n", "s/workspace.yaml": "name: Valve repair\n", "s/files/a.json": "{}"}
    home.write(written, ".copilot/session-state")
    assert skips(home.mine("copilot")) == {"malformed line": 1, "unknown record type novel.speech": 1}
    assert by_document(home)["s/u1"] == [
        *("### user", "Fix the valve", "[branch: fix-valve]"),
        *("### assistant", "[tool: bash] make test", "[failed] Exit code 2 \\n no seal"),
        *("[tool: ask_user]", "Which seal?", "- Rubber", "- Cork", "### user", "Cork"),
        *(
            "### assistant",
            "[tool: str_replace_editor] seal.py",
            "[failed] refused by the user",
            "### user",
            "Not there",
        ),
        *("### assistant", "[tool: write_bash]", "### agent", "Look for leaks", "### subagent", "None found"),
        *("### assistant", "[tool: task_complete]", "The valve holds."),
    ]


def test_a_log_of_changes_gives_the_same_as_the_chat_that_it_ends_in(home):
    terminal = {"commandLine": {"original": "make"}, "terminalCommandState": {"exitCode": 2}}
    parts = [
        {"kind": "thinking", "value": "a thought"},
        "See ",
        {"kind": "inlineReference", "inlineReference": VALVE},
        " and ",
        {"kind": "inlineReference", "inlineReference": {"name": "open_valve", "location": {"uri": VALVE}}},
        ".\n```\n",
        {"kind": "codeblockUri", "uri": VALVE, "isEdit": True},
        {"kind": "textEditGroup", "uri": VALVE, "edits": [[{"text": "the new code"}]]},
        "\n```\nThen run:\n```\nmake\n```\n",
        {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": terminal},
        {"kind": "questionCarousel", "questions": [{"title": "Go on?"}], "data": {"q": {"selectedValue": "Yes"}}},
    ]
    first = request(1, "Fix it", *parts, result={"metadata": {"renderedUserMessage": "<context>"}})
    undone = request(3, "Undone", "Gone", shouldBeRemovedOnSend={"requestId": "r3"})
    log = lines(
        {"v": chat("log", customTitle="Old"), "kind": 0},
        {"kind": 2, "k": ["requests"], "v": [request(1, "Fix it", "Se"), request(2, "Taken back")]},
        {"kind": 1, "k": ["inputState", "inputText"], "v": "a draft"},
        {"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": first["response"]},
        {"kind": 1, "k": ["requests", 0, "result"], "v": first["result"]},
        {"kind": 2, "k": ["requests"], "i": 1},
        {"kind": 3, "k": ["customTitle"]},
        {"kind": 1, "k": ["requests", 9, "response"], "v": []},
        {"kind": 2, "k": ["requests"], "v": [undone]},
    )
    workspace = json.dumps({"folder": "file:///work/big%20rocket"})
    linux = {"a/chatSessions/log.jsonl": log, "a/workspace.json": workspace, "a/state.json": "{}"}
    home.write(linux, ".config/Code - Insiders/User/workspaceStorage")
    whole = {"emptyWindowChatSessions/whole.json": json.dumps(chat("whole", first, undone), indent=2)}
    home.write(whole, "Library/Application Support/VSCodium/User/globalStorage")

    result = home.mine("copilot")
    assert (skips(result), result["access"]["refused"]) == ({"malformed record": 1}, [])
    expected = [
        *("### user", "Fix it", "### assistant", "See valve.py and open_valve.", "[tool: edit] /work/rocket/valve.py"),
        *("Then run:", "```", "make", "```", "[tool: run_in_terminal] make", "[failed] Exit code 2"),
        *("Go on?", "### user", "Yes"),
    ]
    assert by_document(home) == {"log/r1": expected, "whole/r1": expected}
    folders = {drawer["source"]["origin"]["metadata"].get("cwd") for drawer in home.drawers()}
    assert folders == {"/work/big rocket", None}


def test_a_fork_files_only_the_copies_that_no_older_chat_holds(home):
    forked = START + 5 * 60_000
    copies = [request(7, "Fix it", "Done", timestamp=forked), request(8, "Since undone", "Yes", timestamp=forked + 1)]
    chats = [
        chat("original", request(1, "Fix it", "Done"), request(2, "Test it", "Passed"), creationDate=START),
        chat("fork", *copies, request(9, "Another way", "Fine"), creationDate=forked),
        chat("orphan", request(7, "Deleted since", "Yes", timestamp=forked), creationDate=forked),
        chat("again", request(6, "Fix it", "Done"), creationDate=forked),
    ]
    files = {f"{value['sessionId']}.json": json.dumps(value) for value in chats}
    home.write(files, ".config/Code/User/workspaceStorage/a/chatSessions")
    home.mine("copilot")
    assert by_document(home).keys() == {"original/r1", "original/r2", "fork/r8", "fork/r9", "orphan/r7", "again/r6"}


@pytest.mark.slow
def test_a_log_may_start_with_a_line_of_any_length(home):
    requests = [request(number, f"Question {number}", result="context " * 400_000) for number in range(8)]
    log = lines({"kind": 0.0, "v": chat("s", *requests)}, {"kind": 2, "k": ["requests"], "v": [request(8, "Last")]})
    result = home.mine("copilot", home.write({"s.jsonl": log}))
    assert (result["documents"], skips(result)) == (9, {})


def test_a_logs_lines_may_end_in_carriage_returns_alone(home):
    first = {"kind": 0, "v": chat("s", request(1, "First"))}
    log = lines(first, {"kind": 2, "k": ["requests"], "v": [request(2, "Last")]})
    result = home.mine("copilot", home.write({"s.jsonl": log.replace("\n", "\r")}))
    assert (result["documents"], skips(result)) == (2, {})


@pytest.mark.slow
def test_more_workspaces_than_a_process_may_open_files(home):
    chats = {f"{number}/chatSessions/s.json": chat(f"s{number}", request(1, "Hello")) for number in range(300)}
    home.write({path: json.dumps(value) for path, value in chats.items()}, ".config/Code/User/workspaceStorage")
    job = home.json("mine", "copilot", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
    assert job["result"]["documents"] == 300


def test_the_consent_names_each_place_and_explains_each_variable_once():
    allowed = wording.allowed(read_manifest(ROOT / "sources/copilot"), None)
    assert "Read ~/.config/*/User/workspaceStorage/*/chatSessions, when you name nothing" in allowed
    assert [line for line in allowed if "XDG" in line] == [
        "Read under $XDG_CONFIG_HOME in place of ~/.config, if XDG_CONFIG_HOME is set"
    ]
