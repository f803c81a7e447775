"""Lay out what people and assistants said, the same way for every source."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, groupby
from typing import Any, Literal

from memcastle_sdk.jsonstreams import objects_of, text_of
from memcastle_sdk.values import Activity, Document, Link, Raw, Thread, Workspace, given_fields

TOOL_OUTPUT_CHARS = 1_000
"""How much of a tool's output is kept."""

_TITLE_CHARS = 80
_LONGEST_DROPPED_CHARS = 200
_WORD = re.compile(r"[!#-~]+")  # ASCII without spaces or double quotes, which part the strings of compact JSON.
_PLAIN_WORD = re.compile(r"\W*(?:[A-Za-z][a-z]{0,11}|\d{1,6})?\W*")
_BASE64 = re.compile(r"(?:data:[\w.+/-]{1,80};base64,[A-Za-z0-9+/=]*|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{500,}=*)")
_WEB_TOKEN = re.compile(r"(eyJ(?<![\w+/-]eyJ)[\w-]{10,1000}+\.[\w-]++\.[\w-]*+)")
_BASE64_WINDOW = 250  # Half of the shortest run that `_BASE64` matches, so any such run covers a whole window.
# What `memcastle hook` gives an agent. If a block was cut short, it reaches to the end of the text.
# Gemini CLI stores the angle brackets as HTML entities.
_INJECTED = re.compile(
    r"<memcastle-memory>\r?\nQuoted from memory.*?(?:</memcastle-memory>|\Z)"
    r"|&lt;memcastle-memory&gt;\r?\nQuoted from memory.*?(?:&lt;/memcastle-memory&gt;|\Z)",
    re.DOTALL,
)
_UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT(?!24)\d\d:\d\d:\d\d(?:\.\d+)?Z")
_WORKTREE = re.compile(r"/\.\w+/worktrees/.*")
_MIN_MILLISECONDS = 1e11  # No time in seconds is this large, and none in milliseconds this small.


@dataclass(slots=True)
class Step:
    """One piece of an agent's work, such as a tool call. The modules `activity` and `tools` make them."""

    label: str
    """How its line starts: `[tool: NAME]`, `[failed]` or `[branch: NAME]`."""
    subjects: Sequence[str] = ()
    """What its line goes on to name, each already shortened to one line."""
    read: Sequence[str] = ()
    edited: Sequence[str] = ()
    commands: Sequence[str] = ()
    errors: Sequence[str] = ()
    """With the three before it, what the step adds to the document's `Activity`."""


@dataclass(slots=True)
class Turn:
    """One message of a conversation, or the output of one tool."""

    key: str
    """The origin's id for it, unique in the collection."""
    role: str
    """The speaker, as the turn's heading shows it."""
    text: str
    time: str | None = None
    """As `instant` returns it."""
    kind: Literal["prompt", "reply", "output"] = "reply"
    """A `prompt` starts a new exchange, and `output` is a tool's."""
    standing: Literal["live", "abandoned", "replayed"] = "live"
    """`abandoned` is on a branch that was rewound. `replayed` is another file's turn, copied without its true time."""
    steps: Sequence[Step] = ()
    """The work that follows the text. An `exchanges.Session` lays it out."""
    outline: str | None = None
    """What stands for the turn, in place of `text`, when a session is cut into exchanges and forks are compared.

    Documents get their ids from the cuts, and what was forgotten is known by id. So a source that comes to keep more or
    less of a turn gives its former text here. A turn that it formerly dropped has the empty string, and moves no cut.
    """

    def __post_init__(self) -> None:
        if self.text:
            self.text = without_injected(self.text)
        if self.outline:
            self.outline = without_injected(self.outline)

    @property
    def counted_text(self) -> str:
        """The text that counts when exchanges are cut. It is empty for a turn that does not count."""
        if self.kind == "output":
            return ""
        return self.text if self.outline is None else self.outline


def without_injected(text: str) -> str:
    """Return a text without the memories that memcastle's hook gave the agent, which must not be filed again.

    Every `Turn` does this to its own text.
    """
    if "memcastle-memory" not in text:
        return text
    kept, blocks = _INJECTED.subn("", text)
    # A text that only names the marker is stripped too, since ids are made from such texts.
    return kept.strip() if blocks or "<memcastle-memory>" in text else text


def tool_output(text: str, time: str | None = None) -> Turn:
    """Return a turn for what a tool printed, without base64 and cut to `TOOL_OUTPUT_CHARS`."""
    kept = without_base64(head_of(without_injected(text), 4 * TOOL_OUTPUT_CHARS)).strip()
    if len(kept) > TOOL_OUTPUT_CHARS:
        kept = head_of(kept, TOOL_OUTPUT_CHARS) + " […]"
    return Turn("", "tool output", kept, time, "output")


def head_of(text: str, max_chars: int) -> str:
    """Return the start of a text, without the head of a word that the cut would split and that could be a secret.

    The host redacts only afterwards, and may not know a secret by its head. A plain word is cut like any other text.
    """
    if len(text) <= max_chars:
        return text
    head = text[:max_chars]
    rest_of_word = _WORD.match(text, max_chars, max_chars + _LONGEST_DROPPED_CHARS)
    start_of_word = _WORD.match(head[: -_LONGEST_DROPPED_CHARS - 1 : -1])
    if not rest_of_word or not start_of_word:
        return head
    word = start_of_word[0][::-1] + rest_of_word[0]
    # A head that long shows the host what it is, and may be all that there is to keep.
    if _PLAIN_WORD.fullmatch(word) or start_of_word.end() == _LONGEST_DROPPED_CHARS:
        return head
    return head[: -start_of_word.end()]


def without_base64(text: str) -> str:
    """Replace each base64 data URL, and each run of 500 or more base64 characters, with `[binary data]`.

    A web token is left whole, so that the host knows it and redacts all of it.
    """
    if "base64," in text or (len(text) > _BASE64_WINDOW and _may_hold_base64(text)):
        parts = _WEB_TOKEN.split(text)  # Every second part is a token.
        parts[::2] = [_BASE64.sub("[binary data]", part) for part in parts[::2]]
        return "".join(parts)
    return text


def _may_hold_base64(text: str) -> bool:
    """Return whether a whole window is ASCII without a space, which is far quicker to tell than to search for a run."""
    for start in range(0, len(text) - _BASE64_WINDOW, _BASE64_WINDOW):
        window = text[start : start + _BASE64_WINDOW]
        if " " not in window and window.isascii():
            return True
    return False


def texts_in(content: Any) -> list[str]:
    """Return the texts in a message's content, which is a string or a list of blocks of which some have text."""
    if isinstance(content, str):
        return [content]
    return [text_of(block.get("text")) for block in objects_of(content) if is_text(block)]


def is_text(block: Mapping[str, Any]) -> bool:
    """Return whether a block of a message's content has text, as those of type `text` and `output_text` do."""
    kind = block.get("type")
    return isinstance(kind, str) and kind.lower().endswith("text")


def joined(parts: Iterable[str]) -> str:
    """Strip the parts, and join those that are not blank with line feeds."""
    return "\n".join(filter(None, map(str.strip, parts)))


def instant(value: Any) -> str | None:
    """Return a time as RFC 3339 in UTC, to the second, or `None` if the value is not a time.

    The value may be an ISO time, or seconds or milliseconds since 1970. The results sort as text.
    """
    try:
        if isinstance(value, str) and (value[4:5] == "-" or len(value) == len("20260301")):
            moment = datetime.fromisoformat(value)
            if _UTC_TIME.fullmatch(value):  # As nearly all are. Writing a time out is slow.
                return value[:19] + "Z"
            if moment.tzinfo:
                moment = moment.astimezone(UTC)
        else:
            number = float(value)
            seconds = number / 1000 if number > _MIN_MILLISECONDS else number
            moment = datetime.fromtimestamp(seconds, UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return None
    return moment.isoformat(timespec="seconds")[:19] + "Z"  # The slice drops `+00:00`.


def project_of(folder: str) -> str | None:
    """Guess a project's name from a working directory. Give a `Workspace` too, and the host will know better."""
    path = _WORKTREE.sub("", folder.replace("\\", "/"))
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
    thread: Thread | None = None,
    activity: Activity | None = None,
    workspace: Workspace | None = None,
) -> Raw:
    """Lay out one or more turns as a raw document, which this module's `normalize` can finish.

    A speaker's turns in a row share one heading, and one that repeats the turn before it is dropped. The title
    defaults to the first line of the first turn, and the room to the project. Empty values of `metadata` are left out.
    """
    segments = []
    for role, group in groupby(turns, lambda turn: turn.role):
        speakers_turns = list(group)
        started = speakers_turns[0].time
        heading = f"{role} · {started}" if started else role
        texts = (without_base64(turn.text) for turn in speakers_turns)
        body = "\n".join(text for text, _ in groupby(texts))
        segments.append(f"### {heading}\n{body}\n\n")
    times = [turn.time for turn in turns if turn.time and turn.kind != "output"]
    if isinstance(tags, str):
        tags = [tags]
    facts = {
        "boundaries": list(accumulate(map(len, segments[:-1]))),
        "title": title or title_of(turns[0].text),
        "room": room or project,
        "project": project,
        "uri": uri,
        "tags": ["transcript", *tags],
        "metadata": {key: value for key, value in (metadata or {}).items() if value},
        "occurred_at": min(times, default=None),
        "links": [[link.kind, link.target] for link in links],
        "superseded": turns[0].standing == "abandoned",
        **given_fields(thread=thread, activity=activity, workspace=workspace),
    }
    return Raw(id, "".join(segments), facts, updated_at=max(times, default=None))


def normalize(raw: Raw) -> Document:
    """Turn what `conversation` returned into a document. A source's own `normalize` can simply call this."""
    links = [Link(*link) for link in raw.metadata["links"]]
    fields: dict[str, Any] = {**raw.metadata, "links": links}
    for key, record_type in (("thread", Thread), ("activity", Activity), ("workspace", Workspace)):
        if key in fields:
            fields[key] = record_type(**fields[key])
    return Document(raw.body, kind="transcript", **fields)


def title_of(text: str) -> str:
    """Return the first line, shortened between words, since part of a secret would get past redaction."""
    first_line = text.partition("\n")[0]
    title = without_base64(head_of(first_line, 10 * _TITLE_CHARS))
    if len(title) <= _TITLE_CHARS:
        return title
    return title[:_TITLE_CHARS].rpartition(" ")[0] + "…"
