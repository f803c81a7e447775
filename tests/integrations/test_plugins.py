"""The JavaScript for OpenCode and Pi, run by Node.js with a stand-in for the agent."""

import json
import shutil
import subprocess

import pytest

from support.integrations import launcher

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

PLUGINS = {"opencode": ".config/opencode/plugins/memcastle.js", "pi": ".pi/agent/extensions/memcastle.js"}
# Each plays a session with one prompt and a compaction, and prints all that the model would be sent.
SESSIONS = {
    "opencode": """
        const hooks = await plugin.Memcastle({ directory: "/work" });
        const session = { sessionID: "s" };
        const output = { system: ["SYSTEM"] };
        const parts = [{ id: "prt_1", type: "text", text: "why?" }];
        await hooks["chat.message"](session, { message: { id: "msg_1" }, parts });
        await hooks["experimental.chat.system.transform"](session, output);
        await hooks["experimental.session.compacting"](session);
        await hooks.event({});
        await hooks.event({ event: { type: "session.idle", properties: session } });
        await hooks.dispose();
        console.log([output.system.join("|"), ...parts.slice(1).map((part) => part.text)].join("\\n\\n"));
    """,
    "pi": """
        const handlers = {};
        plugin.default({ on: (name, handler) => (handlers[name] = handler) });
        const context = { cwd: "/work", sessionManager: { getSessionId: () => "s", getSessionFile: () => "/s.jsonl" } };
        await handlers.session_start({ reason: "startup" }, context);
        const result = await handlers.before_agent_start({ prompt: "why?", systemPrompt: "SYSTEM" }, context);
        await handlers.session_before_compact({}, context);
        await handlers.agent_end({}, {});
        await handlers.agent_end({}, context);
        console.log([result.systemPrompt ?? "SYSTEM", result.message?.content].filter(Boolean).join("\\n\\n"));
    """,
}
ANSWERING_HOOK = """#!/bin/sh
event=$(cat)
echo "$event" >> events
case $event in *UserPromptSubmit*) text="RECALLED $3" ;; *) text=DIGEST ;; esac
echo '{"hookSpecificOutput": {"additionalContext": "'$text'"}}'
"""


def play(home, agent, hook, recall=True):
    """Install a plugin, with this script in the launcher's place, and return what the model is sent."""
    home.castle.integrations.install(agent, recall=recall)
    if hook is None:
        launcher(home, agent).unlink()
    else:
        launcher(home, agent).write_text(hook)
    shutil.copy(home.path / PLUGINS[agent], home.path / "plugin.mjs")
    script = f'import * as plugin from "./plugin.mjs";{SESSIONS[agent]}'
    command = ["node", "--input-type=module", "--eval", script]
    finished = subprocess.run(command, cwd=home.path, capture_output=True, text=True, timeout=60)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout.strip()


@pytest.mark.parametrize("agent", PLUGINS)
@pytest.mark.parametrize("recall", [True, False])
def test_a_plugin_sends_the_events_and_injects_the_answers(home, agent, recall):
    expected = "SYSTEM\n\nDIGEST\n\nRECALLED --recall" if recall else "SYSTEM\n\nDIGEST"
    assert play(home, agent, ANSWERING_HOOK, recall) == expected

    sent = map(json.loads, (home.path / "events").read_text().splitlines())
    events = {event["hook_event_name"]: event for event in sent}
    assert events.keys() - {"UserPromptSubmit"} == {"SessionStart", "PreCompact", "Stop"}
    assert events.get("UserPromptSubmit", {}).get("prompt") == ("why?" if recall else None)
    assert (events["Stop"]["session_id"], events["Stop"]["cwd"]) == ("s", "/work")


@pytest.mark.parametrize("agent", PLUGINS)
@pytest.mark.parametrize(
    "hook",
    [
        None,
        "#!/bin/sh\nexit 2",
        "#!/bin/sh\necho '{'",
        pytest.param("#!/bin/sh\nexec sleep 99", marks=pytest.mark.slow),
    ],
    ids=["missing", "failing", "garbled", "hanging"],
)
def test_a_broken_hook_costs_the_agent_nothing(home, agent, hook):
    assert play(home, agent, hook) == "SYSTEM"
