"""The coding agents that memcastle can be wired into, and what each calls the moments of a session."""

from typing import Literal, NamedTuple

HOOK_REQUESTER = "hook"
"""The `requested_by` of a job that an agent's hook has started. There is one for each turn, so few are kept."""

Moment = Literal["start", "prompt", "turn_end", "compaction", "end"]
"""When an agent runs a hook. `compaction` is just before it; after it, there is another `start`."""


class Agent(NamedTuple):
    """A coding agent."""

    id: str
    """Its name in commands, such as `memcastle hook claude-code`."""
    title: str
    source: str | None
    """The source that mines its transcripts. Without one, its hook only injects."""
    events: dict[Moment, str]
    """Its name for each moment."""

    def moment_of(self, event: str) -> Moment | None:
        """Return the moment that one of its events stands for, or `None` if the hook has nothing to do then."""
        for moment, name in self.events.items():
            if name == event:
                return moment
        return None


# Codex uses these names too, and so do memcastle's own plugins for OpenCode and Pi.
_CLAUDE_CODE_EVENTS: dict[Moment, str] = {
    "start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "turn_end": "Stop",
    "compaction": "PreCompact",
    "end": "SessionEnd",
}
_GEMINI_EVENTS: dict[Moment, str] = {
    "start": "SessionStart",
    "prompt": "BeforeAgent",
    "turn_end": "AfterAgent",
    "compaction": "PreCompress",
    "end": "SessionEnd",
}
_CURSOR_EVENTS: dict[Moment, str] = {
    "start": "sessionStart",
    "prompt": "beforeSubmitPrompt",
    "turn_end": "stop",
    "compaction": "preCompact",
    "end": "sessionEnd",
}

AGENTS = {
    agent.id: agent
    for agent in (
        Agent("claude-code", "Claude Code", "claude", _CLAUDE_CODE_EVENTS),
        Agent("codex", "Codex", "codex", _CLAUDE_CODE_EVENTS),
        Agent("gemini", "Gemini CLI", "gemini", _GEMINI_EVENTS),
        Agent("cursor", "Cursor", "cursor", _CURSOR_EVENTS),
        Agent("opencode", "OpenCode", "opencode", _CLAUDE_CODE_EVENTS),
        Agent("pi", "Pi", "pi", _CLAUDE_CODE_EVENTS),
    )
}
