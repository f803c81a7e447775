"""Tell what a tool call did or said, from its name and its arguments.

Agents name their tools and arguments much alike, so one set of rules serves them all. Only the arguments that are
listed here are ever kept: any other may be a file's whole content, or a password that was typed at a prompt.
"""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from memcastle_sdk._one_line import command_line, one_line
from memcastle_sdk.activity import SUBJECT_CHARS, label_of
from memcastle_sdk.conversations import Step, joined
from memcastle_sdk.jsonstreams import objects_of, text_of

_PATH_CHARS = 1_000
_READERS = frozenset("read read_file view view_image notebookread".split())
_EDITORS = frozenset("edit multiedit write notebookedit edit_file write_file create_file patch apply_patch".split())
_COMMAND_KEYS = ("command", "cmd")
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
_PATCH_KEYS = ("patchText", "patch", "input")
_TOPIC_KEYS = ("pattern", "query", "url", "skill", "subject", "title", "description")
_SPEECH_KEYS = ("plan", "explanation", "questions", "question", "prompt", "options")
ARGUMENTS = (*_COMMAND_KEYS, *_PATH_KEYS, *_PATCH_KEYS, *_TOPIC_KEYS, *_SPEECH_KEYS, "workdir", "todos")
"""The names of all the arguments that `call` and `speech` look at."""
_SHELL_SCRIPT_FLAGS = ("-c", "-lc", "-Command")
# In a script's string, a line break is an escape.
_PATCHED_FILE = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)(?=\r?\n|\\n(?:[@+*\\ -]|$)|$)")
_PLANNERS = frozenset("exitplanmode exit_plan_mode update_plan".split())
_ASKERS = frozenset("askuserquestion ask_user_question ask_user question questionnaire request_user_input".split())
# Claude Code words its answers so, and others have followed it.
_QUOTED_ANSWER = re.compile(
    r'"="(.*?)"(?=[,.] "|\.?\s*$|\. (?:You can|Read the|Call )| (?:\w+ )?(?:notes|preview):)', re.S
)


def call(tool: str, arguments: Mapping[str, Any]) -> Step:
    """Return the step for one call, which names its command, its files or else its topic."""
    label = label_of(tool)
    name = tool.lower().rpartition("__")[2]  # The tool of an MCP server has the server's name before its own.
    command = _command_in(arguments)
    if command:
        return _command_step(label, command, text_of(arguments.get("workdir")))
    path = _first_text(arguments, _PATH_KEYS)
    if name in _READERS and path:
        return reading(tool, [path])
    if name in _EDITORS:
        paths = [one_line(path, _PATH_CHARS)] if path else patched_files(_first_text(arguments, _PATCH_KEYS))
        return Step(label, paths, edited=paths)
    if name in _PLANNERS or name in _ASKERS:
        return Step(label)  # What it says is speech.
    todos = "; ".join(text_of(todo.get("content")) for todo in objects_of(arguments.get("todos")))
    topic = " in ".join(filter(None, [_first_text(arguments, _TOPIC_KEYS) or todos, path]))
    return Step(label, [one_line(topic, SUBJECT_CHARS)] if topic.strip() else ())


def reading(tool: str, paths: Iterable[str]) -> Step:
    """Return the step for a call that read these files. It is for a tool that `call` does not know."""
    lines = [one_line(path, _PATH_CHARS) for path in paths if path]
    return Step(label_of(tool), lines, read=lines)


def editing(tool: str, paths: Iterable[str]) -> Step:
    """Return the step for a call that changed these files. It is for a tool that `call` does not know."""
    lines = [one_line(path, _PATH_CHARS) for path in paths if path]
    return Step(label_of(tool), lines, edited=lines)


def _first_text(arguments: Mapping[str, Any], keys: Sequence[str]) -> str:
    for key in keys:
        value = arguments.get(key)
        if isinstance(value, str) and value.strip():
            return value
    return ""


def _command_in(arguments: Mapping[str, Any]) -> str:
    """Return the command that a tool was given, as a shell would take it, or the empty string."""
    words = arguments.get("command")
    if not isinstance(words, list):
        return _first_text(arguments, _COMMAND_KEYS)
    words = [text_of(word) for word in words]
    if len(words) == 3 and words[1] in _SHELL_SCRIPT_FLAGS and words[0].removesuffix(".exe").endswith(("sh", "shell")):
        return str(words[2]).strip()
    return "\n".join(words) if words[:1] == ["apply_patch"] else shlex.join(words)


def _command_step(label: str, command: str, folder: str) -> Step:
    """Return the step for a command that ran in `folder`. One that only applies a patch is an edit."""
    paths = patched_files(command) if "apply_patch" in command else []
    edited = [posixpath.join(folder, path) for path in paths]
    if paths and command.lstrip().startswith("apply_patch"):
        return Step(label_of("apply_patch"), paths, edited=edited)
    line = command_line(command, SUBJECT_CHARS)
    return Step(label, [*paths, line], edited=edited, commands=[line])


def patched_files(patch: str) -> list[str]:
    """Return the files that a patch in the format of `apply_patch` adds, changes, moves or deletes."""
    return [one_line(path, _PATH_CHARS) for path in _PATCHED_FILE.findall(patch)]


@lru_cache
def speaks(tool: str) -> bool:
    """Return whether a call to this tool may have any `speech`."""
    return asks(tool) or tool.lower() in _PLANNERS


def asks(tool: str) -> bool:
    """Return whether the result of this tool is the user's answer."""
    return tool.lower() in _ASKERS


def speech(tool: str, arguments: Mapping[str, Any]) -> str:
    """Return the plan or the questions that a call puts to the user. Most calls say nothing."""
    if asks(tool):
        return joined(map(_question, objects_of(arguments.get("questions")) or [dict(arguments)]))
    if tool.lower() not in _PLANNERS:
        return ""
    plan = arguments.get("plan")
    steps = [f"- {text_of(step.get('step'))}" for step in objects_of(plan)]
    return joined([text_of(arguments.get("explanation")), text_of(plan), *steps])


def _question(question: Mapping[str, Any]) -> str:
    """Return a question, and a line for each of the answers that it offers."""
    lines = [_first_text(question, ("question", "prompt", "title"))]
    options = question.get("options")
    for option in options if isinstance(options, list) else ():
        parts = [option.get("label"), option.get("description")] if isinstance(option, dict) else [option]
        lines.append("- " + ": ".join(filter(None, map(text_of, parts))))
    return joined(lines)


def answers(value: Any) -> str:
    """Return the answers in a list, or in an object that has them by question, one to a line."""
    texts = []
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending.extend(reversed(value.values()))
        elif isinstance(value, list):
            pending.extend(reversed(value))
        elif value is not None:
            texts.append(str(value))
    return joined(texts)


def quoted_answers(result: str) -> str:
    """Return the answers in a result that lists them as `"question"="answer"`, or else the whole result."""
    return joined(_QUOTED_ANSWER.findall(result)) or result.strip()
