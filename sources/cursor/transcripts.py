"""Read Cursor's agent transcripts: JSON Lines, and the plain text of its older versions."""

import re
from collections.abc import Iterator
from typing import Any

import said

from memcastle_sdk.conversations import Turn, joined, texts_in, tool_output
from memcastle_sdk.jsonstreams import Bad, Lines, object_of, objects_of, text_of
from memcastle_sdk.sessions import SessionFile

_ROLES = ("user", "assistant")
_KNOWN_BLOCKS = ("text", "tool_use", "tool_result", "thinking", "redacted_thinking", "reasoning", "image")
_SPEAKERS = {"user:": "user", "assistant:": "assistant", "A:": "assistant"}
_SECTION = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?(.*)", re.MULTILINE)
_ARGUMENT = re.compile(r"^  (\w+): (.*)", re.MULTILINE)
# Nothing marks the end of `[Thinking]`. Its further lines are items of a list or follow a blank line; a reply does not.
_MORE_THINKING = re.compile(r"\A(?:\n\n+.+|\n\s*(?:[-*]|\d+\.) .*)++")
_SNIFFED_LINES = 20


def is_transcript(file: SessionFile) -> bool:
    """Return whether a file is a transcript in either format."""
    return _is_plain_text(file) or _is_json_lines(file)


def turns_of(file: SessionFile) -> Iterator[Turn]:
    """Yield the turns of a transcript. Only a prompt may say when it was written, and its replies take that time."""
    time = None
    for turn in _plain_turns(file) if _is_plain_text(file) else _json_turns(file):
        time = turn.time or time
        turn.time = time
        yield turn


def _is_plain_text(file: SessionFile) -> bool:
    return file.head.lstrip().partition("\n")[0].strip() in _SPEAKERS


def _is_json_lines(file: SessionFile) -> bool:
    lines = file.head.split("\n")[:_SNIFFED_LINES]
    for record in map(object_of, map(said.parsed, lines)):
        if record.get("role") in _ROLES and "content" in object_of(record.get("message")):
            return True
    # The first line may be longer than the head.
    return re.match(r'\s*\{\s*"role"\s*:\s*"user"\s*,\s*"message"\s*:\s*\{', file.head) is not None


def _json_turns(file: SessionFile) -> Iterator[Turn]:
    for record in file.records():
        role = record.get("role")
        content = object_of(record.get("message")).get("content")
        if role in _ROLES:
            _count_unknown_blocks(content, file)
        if role == "user":
            yield from said.prompt(joined(texts_in(content)), None)
        elif role == "assistant":
            yield from _assistant_turns(content)
        elif role is not None:  # A line without a role is bookkeeping, such as the end of a turn.
            file.unknown(role, record)


def _count_unknown_blocks(content: Any, file: SessionFile) -> None:
    for block in objects_of(content):
        if block.get("type") not in _KNOWN_BLOCKS:
            file.unknown(block.get("type"), block)


def _assistant_turns(content: Any) -> Iterator[Turn]:
    if isinstance(content, str):
        yield said.reply(content, None)
    for block in objects_of(content):
        if block.get("type") == "text":
            yield said.reply(text_of(block.get("text")), None)
        elif block.get("type") == "tool_use":
            yield from said.call(text_of(block.get("name")), said.arguments_in(block.get("input")), None)


def _plain_turns(file: SessionFile) -> Iterator[Turn]:
    for role, text in _messages(file):
        if role == "user":
            yield from said.prompt(text, None)
        else:
            yield from _plain_reply(text)


def _messages(file: SessionFile) -> Iterator[tuple[str, str]]:
    """Yield the role and the text of each message. Within the user's query, a line such as `user:` is quoted."""
    role = ""
    lines: list[str] = []
    is_in_query = False
    for _, line, _ in Lines(file.path):
        if isinstance(line, Bad):
            file.damaged(line.reason)
            continue
        speaker = None if is_in_query else _SPEAKERS.get(line.rstrip())
        if speaker:
            yield role, "\n".join(lines)
            role = speaker
            lines = []
            continue
        lines.append(line.removesuffix("\r"))
        if role == "user" and "user_query>" in line:
            is_in_query = "</user_query>" not in line
    yield role, "\n".join(lines)


def _plain_reply(text: str) -> Iterator[Turn]:
    opening, *rest = _SECTION.split(text)
    yield said.reply(opening, None)
    for start in range(0, len(rest), 3):
        section, title, body = rest[start : start + 3]
        if section == "Tool call":
            # A value may be a whole file, with lines that look like arguments. So the first of each name counts.
            arguments = dict(reversed(_ARGUMENT.findall(body)))
            yield from said.call(title.strip(), arguments, None)
        elif section == "Tool result":
            yield tool_output(body)
        else:
            yield said.reply(_MORE_THINKING.sub("", body), None)
