"""Read each agent's hook event, and write its reply."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from memcastle.model import limits
from memcastle.model.agents import Agent, Moment
from memcastle.model.errors import InvalidInput


class Event(NamedTuple):
    """What an agent tells its hook. A field that it left out is empty."""

    moment: Moment
    session: str
    transcript: str
    """The path of the session's transcript."""
    folder: str
    """Where the agent is working."""
    prompt: str
    is_resumed: bool
    """Whether it is a start at which the agent still has what it was given earlier in the session."""


def read_event(agent: Agent, sent: object, environ: Mapping[str, str]) -> Event | None:
    """Return the event in what an agent has sent, or `None` if the hook has nothing to do for it."""
    if not isinstance(sent, dict) or not isinstance(sent.get("hook_event_name"), str):
        raise invalid_event("is not an object with a `hook_event_name`")
    # Cursor runs Claude Code's hooks beside its own, and would be given everything twice.
    is_from_cursor = environ.get("CURSOR_VERSION") or "cursor_version" in sent
    if is_from_cursor and agent.id == "claude-code":
        return None
    moment = agent.moment_of(sent["hook_event_name"])
    if moment is None:
        return None
    roots = sent.get("workspace_roots")
    first_root = roots[0] if roots and isinstance(roots, list) else None
    prompt = sent.get("prompt")
    return Event(
        moment=moment,
        session=_name(sent.get("conversation_id") or sent.get("session_id"), "session's id"),
        transcript=_name(sent.get("transcript_path"), "transcript's path"),
        folder=_name(sent.get("cwd") or first_root, "working directory"),
        prompt=prompt if isinstance(prompt, str) else "",
        is_resumed=sent.get("source") == "resume",
    )


def _name(value: object, what: str) -> str:
    """Return an id or a path from an event, or raise if it cannot be one. A null is the empty string."""
    if value is None:
        return ""
    if not isinstance(value, str) or len(value) > limits.ID_CHARS or "\0" in value:
        raise invalid_event(f"has a {what} that is not a short text")
    return value


def reply_to(agent: Agent, event: Event, text: str) -> dict[str, Any]:
    """Return the reply that adds a text to an agent's context."""
    if agent.id != "cursor":
        return {"hookSpecificOutput": {"hookEventName": agent.events[event.moment], "additionalContext": text}}
    if event.moment == "prompt":
        return {"continue": True, "additional_context": text}
    return {"additional_context": text}


def invalid_event(problem: str) -> InvalidInput:
    """Return the error for input that is no event. It quotes none of it, since that may hold a prompt."""
    return InvalidInput(
        "hook::invalid_event",
        f"the event on standard input {problem}",
        "Check that the hook names the agent that runs it, and that memcastle is up to date.",
    )
