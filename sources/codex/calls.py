"""Read Codex's tool calls and their outputs, whose shapes differ from tool to tool and from version to version."""

import json
import re
from typing import Any

from memcastle_sdk import tools
from memcastle_sdk.conversations import Step, joined, texts_in
from memcastle_sdk.jsonstreams import loads, object_of, objects_of, text_of
from memcastle_sdk.transcripts import Record

_SCRIPT_TOOL = "exec"  # It takes JavaScript, which calls the other tools.
_COMMAND_IN_SCRIPT = re.compile(r"""\b(?:cmd|command)["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
# The lines that Codex puts before what a command printed.
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Process |Script |Original token|Total output)[^\n]*\n)+Output:\n?"
)
_BAD_STATUS = re.compile(r"^(?:Exit code: |Process exited with code )(-?[1-9]\d*)|^Script failed", re.MULTILINE)
_ERROR_START = re.compile(
    r"""apply_patch\ verification\ failed | (?:exec\ command|patch)\ rejected | aborted\ by\ user
    | (?:\w+\ )?failed\ (?:to|in|for)\ | \w+\ failed: | execution\ error | unsupported\ (?:custom\ tool\ )?call""",
    re.VERBOSE,
)


def arguments_of(call: Record) -> Record:
    """Return a call's arguments. A tool that takes plain text has it as `input`."""
    if "input" in call:
        return {"input": call["input"]}
    return _as_object(call.get("arguments") or call.get("action"))


def steps(tool: str, arguments: Record) -> list[Step]:
    """Return the steps of a call: one, or for a script, one for each command and one for its patches."""
    if tool != _SCRIPT_TOOL or "input" not in arguments:
        return [tools.call(tool, arguments)]
    script = text_of(arguments["input"])
    found = [tools.call(tool, {"cmd": _unescaped(match[2])}) for match in _COMMAND_IN_SCRIPT.finditer(script)]
    if tools.patched_files(script):
        found.append(tools.call("apply_patch", arguments))
    return found or [tools.call(tool, {})]


def asks_for_secret(arguments: Record) -> bool:
    """Return whether Codex hides what the user types for any of a call's questions."""
    return any(question.get("isSecret") for question in objects_of(arguments.get("questions")))


def answers_in(output: Any) -> str:
    """Return the user's answers in the output of a call that asked for them."""
    return tools.answers(_as_object(text_in(output)).get("answers"))


def text_in(output: Any) -> str:
    """Return a call's output as text."""
    return joined(texts_in(output)) or json.dumps(output)


def error_in(output: Any) -> str:
    """Return the exit code and the output of a call that failed, or the empty string if it did not."""
    if isinstance(output, dict) and output.get("success") is False:
        return text_of(output.get("content")) or "no output"
    text = "".join(texts_in(output))
    if text.startswith("{"):
        result = _as_object(text)
        exit_code = object_of(result.get("metadata")).get("exit_code")
        return f"Exit code {exit_code}\n{text_of(result.get('output'))}" if exit_code else ""
    header = _HEADER.match(text)
    if not header:
        return text if _ERROR_START.match(text) else ""
    status = _BAD_STATUS.search(header[0])
    if not status:
        return ""
    summary = f"Exit code {status[1]}" if status[1] else status[0]
    return f"{summary}\n{text[header.end() :]}"


def _as_object(value: Any) -> Record:
    """Return an object, or the one that a text holds as JSON. Anything else gives an empty one."""
    try:
        return object_of(loads(value) if isinstance(value, str) else value)
    except ValueError:
        return {}


def _unescaped(literal: str) -> str:
    return _ESCAPE.sub(lambda escape: _CONTROLS.get(escape[1], escape[1]), literal)
