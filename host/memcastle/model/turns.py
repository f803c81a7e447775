"""Tell who said what in a thread's drawers.

A conversation is stored as text, in which each turn starts with a heading such as `### user · 2026-03-01T09:01:00Z`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from memcastle.model.deferred import pattern
from memcastle.model.drawers import Drawer, document_of, page_of
from memcastle.model.reading import Turn

# Speech has headings of its own, such as `### Summary`. So one without a time counts only for a role that is known.
HEADING = pattern(
    r"### (?:(?<=\A### )|(?<=\A\n### )|(?<=\n\n### ))"  # After a blank line. Starting with a literal is far faster.
    r"(?:(?P<speaker>[^\n]{1,200}?) · (?P<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)"
    r"|(?P<role>user|assistant|agent|subagent|tool output))(?:\n|\Z)"
)
STEP = pattern(r"\[(?:tool: (?P<tool>[^\]]*)|(?P<other>branch: .*|failed))\](?P<subject>(?: .*)?)")
"""A line of a conversation that tells of a tool call, a change of branch or a failure."""
TOOL_OUTPUT = "tool output"
"""The speaker of what a tool printed."""


class _Speech(NamedTuple):
    """Who is speaking, since when, and the text up to the next heading."""

    speaker: str | None
    at: datetime | None
    text: str = ""
    continues: bool = False


def turns_of(drawers: Iterable[Drawer], is_hit: Callable[[Drawer], bool]) -> Iterator[Turn]:
    """Yield the turns of drawers that are in their thread's order, and start with the first of a document."""
    for _, one_document in groupby(drawers, document_of):
        yield from _turns_of_document(one_document, is_hit)


def speaker_of(heading: re.Match[str]) -> str:
    """Return who speaks after a match of `HEADING`."""
    return heading["speaker"] or heading["role"]


def with_plain_headings(text: str) -> str:
    """Return a conversation's text with `user:` in place of a heading such as `### user · 2026-03-01T09:01:00Z`."""
    return HEADING.sub(lambda heading: f"{speaker_of(heading)}:\n", text)


def tool_output_start(drawer: Drawer) -> int | None:
    """Return where a tool's output first starts in a drawer, if it has any.

    Where it ends cannot be told, since a web page or a file may hold what looks like the next turn's heading.
    """
    headings = HEADING.finditer(drawer.content) if drawer.source.kind == "transcript" else ()
    for heading in headings:
        if speaker_of(heading) == TOOL_OUTPUT:
            return heading.start()
    return None


def has_tool_output(drawers: Iterable[Drawer]) -> bool:
    """Return whether a tool's output starts in any of these drawers."""
    return any(tool_output_start(drawer) is not None for drawer in drawers)


def agents_messages(exchange: Iterable[Drawer]) -> list[str]:
    """Return what the agent said in an exchange, each message on one line. Lines about its tools divide them."""
    speeches: list[str] = []
    for turn in turns_of(exchange, is_hit=lambda drawer: False):
        if turn.speaker != "assistant":
            continue
        if turn.continues and speeches:
            speeches[-1] += turn.text
        else:
            speeches.append(turn.text)
    messages = []
    for speech in speeches:
        for is_about_tools, lines in groupby(speech.splitlines(), lambda line: line.startswith("[")):
            message = " ".join(" ".join(lines).split())
            if message and not is_about_tools:
                messages.append(message)
    return messages


def _turns_of_document(drawers: Iterable[Drawer], is_hit: Callable[[Drawer], bool]) -> Iterator[Turn]:
    speech: _Speech | None = None
    line = 1
    for drawer in drawers:
        origin = drawer.source.origin
        is_current = drawer.valid_to is None
        going_on = speech._replace(continues=True) if speech else _opening(drawer)
        for speech in _split(drawer, going_on):
            yield Turn(
                speaker=speech.speaker,
                at=speech.at,
                text=speech.text,
                continues=speech.continues,
                is_hit=is_hit(drawer),
                about=_about(drawer),
                line=line if is_current and _keeps_lines(drawer) else None,
                valid_to=drawer.valid_to,
                document=origin.document if origin else None,
                uri=drawer.source.uri,
                drawer=drawer.id,
                short_id=drawer.short_id,
            )
        if is_current:
            line += drawer.content.count("\n")


def _opening(drawer: Drawer) -> _Speech:
    """Return who wrote a document and when, which holds until a heading says otherwise."""
    origin = drawer.source.origin
    if origin is None:
        return _Speech(drawer.source.agent, drawer.valid_from)
    return _Speech(metadata_text(drawer, "author"), origin.occurred_at)


def _split(drawer: Drawer, speech: _Speech) -> Iterator[_Speech]:
    """Cut a conversation's drawer at its headings. What comes before the first belongs to `speech`."""
    text = drawer.content
    headings = HEADING.finditer(text) if drawer.source.kind == "transcript" else ()
    start = 0
    for heading in headings:
        if heading.start() > 0:
            yield speech._replace(text=text[start : heading.start()])
        speech = _Speech(speaker_of(heading), _read_time(heading["time"]))
        start = heading.end()
    yield speech._replace(text=text[start:])


def _read_time(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "")
    except ValueError:
        return None


def _about(drawer: Drawer) -> str | None:
    """Return the subagent that an exchange is from, the file that a comment is on, or the page of a file."""
    if page_of(drawer):
        return f"page {page_of(drawer)}"
    if drawer.source.kind == "transcript":
        agent_id = metadata_text(drawer, "agent_id")
        return f"subagent {agent_id}" if agent_id else None
    is_review_comment = metadata_text(drawer, "kind") == "review-comment"
    return metadata_text(drawer, "path") if is_review_comment else None


def _keeps_lines(drawer: Drawer) -> bool:
    """Return whether a drawer's text has the lines of its file. A notebook's has only what is in its cells."""
    origin = drawer.source.origin
    return origin is not None and origin.source == "directory" and not origin.document.lower().endswith(".ipynb")


def metadata_text(drawer: Drawer, key: str) -> str | None:
    """Return a value of the metadata of a drawer's document, if it is a text and is not empty."""
    origin = drawer.source.origin
    value = origin.metadata.get(key) if origin else None
    return value if value and isinstance(value, str) else None
