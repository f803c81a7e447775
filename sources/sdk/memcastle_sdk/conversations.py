"""Lay out what people and assistants said, the same way for every source."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, groupby
from typing import Any, Literal

from memcastle_sdk.jsonstreams import objects_of, text_of
from memcastle_sdk.values import Document, Link, Raw

TOOL_OUTPUT_CHARS = 1_000

_TITLE_CHARS = 80
_BASE64 = re.compile(r"(?:data:[\w.+/-]{1,80};base64,[A-Za-z0-9+/=]*|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{500,}=*)")
_MILLISECONDS = 1e11  # No time in seconds is this large, and none in milliseconds this small.


@dataclass(slots=True)
class Turn:
    """`key` is the origin's id for it, unique in the collection."""

    key: str
    role: str
    text: str
    time: str | None = None
    kind: Literal["prompt", "reply", "output"] = "reply"
    standing: Literal["live", "abandoned", "replayed"] = "live"
    """`replayed` is another file's turn, copied without its true time."""


def tool_output(text: str, time: str | None = None) -> Turn:
    kept = without_base64(text[: 4 * TOOL_OUTPUT_CHARS]).strip()
    return Turn("", "tool output", kept[:TOOL_OUTPUT_CHARS] + " […]" * (len(kept) > TOOL_OUTPUT_CHARS), time, "output")


def without_base64(text: str) -> str:
    # A run that long has no space in it, which is far quicker to rule out than to search for.
    if "base64," in text or any(" " not in text[at : at + 250] for at in range(0, len(text) - 250, 250)):
        return _BASE64.sub("[binary data]", text)
    return text


def texts_in(content: Any) -> list[str]:
    """Of a message's content: a string, or blocks of which some have text."""
    if isinstance(content, str):
        return [content]
    return [
        text_of(block.get("text"))
        for block in objects_of(content)
        if text_of(block.get("type")).lower().endswith("text")
    ]


def joined(parts: Iterable[str]) -> str:
    return "\n".join(filter(None, map(str.strip, parts)))


def instant(value: Any) -> str | None:
    """RFC 3339 in UTC, to the second, from an ISO time or from seconds or milliseconds since 1970."""
    try:
        if isinstance(value, str) and (value[4:5] == "-" or len(value) == len("20260301")):
            moment = datetime.fromisoformat(value)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment
        else:
            moment = datetime.fromtimestamp(number / 1000 if (number := float(value)) > _MILLISECONDS else number, UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return None
    return moment.isoformat(timespec="seconds")[:19] + "Z"


def project_of(folder: str) -> str | None:
    """The last part of a working directory, or of the checkout that a worktree belongs to."""
    path = re.sub(r"/\.\w+/worktrees/.*", "", folder.replace("\\", "/"))
    return path.rstrip("/").rpartition("/")[2] or None


def conversation(
    id: str,
    turns: Sequence[Turn],
    *,
    title: str | None = None,
    room: str | None = None,
    project: str | None = None,
    uri: str | None = None,
    tags: Sequence[str] = (),
    metadata: Mapping[str, Any] | None = None,
    links: Sequence[Link] = (),
) -> Raw:
    """Turns as a raw document, for `normalize` below. A speaker's turns in a row share one heading."""
    segments = []
    for role, run in groupby(turns, lambda turn: turn.role):
        own = list(run)
        said = "\n".join(text for text, _ in groupby(without_base64(turn.text) for turn in own))
        segments.append(f"### {role}{f' · {own[0].time}' if own[0].time else ''}\n{said}\n\n")
    times = [turn.time for turn in turns if turn.time and turn.kind != "output"]
    facts = {
        "boundaries": [*accumulate(map(len, segments[:-1]))],
        "title": title or _title(turns[0].text),
        "room": room or project,
        "project": project,
        "uri": uri,
        "tags": ["transcript", *tags],
        "metadata": {key: value for key, value in (metadata or {}).items() if value},
        "occurred_at": min(times, default=None),
        "links": [[link.kind, link.target] for link in links],
        "superseded": turns[0].standing == "abandoned",
    }
    return Raw(id, "".join(segments), facts, updated_at=max(times, default=None))


def normalize(raw: Raw) -> Document:
    facts: dict[str, Any] = {**raw.metadata, "links": [Link(*link) for link in raw.metadata["links"]]}
    return Document(raw.body, kind="transcript", **facts)


def _title(text: str) -> str:
    """Cut between words: part of a secret would get past redaction."""
    line = without_base64(text.partition("\n")[0][: 10 * _TITLE_CHARS])
    return line if len(line) <= _TITLE_CHARS else line[:_TITLE_CHARS].rpartition(" ")[0] + "…"
