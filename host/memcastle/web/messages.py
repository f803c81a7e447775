"""Turn a stretch of a thread into what its page shows: messages of prose and folded steps, or a file's lines."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from markupsafe import Markup

from memcastle.model.line_numbers import lines_of
from memcastle.model.reading import Thread, ThreadView, Turn
from memcastle.model.text import count, printable
from memcastle.model.turns import STEP, TOOL_OUTPUT
from memcastle.web.highlighting import highlight_lines, language_of_file
from memcastle.web.markup import render_markdown
from memcastle.wording.threads import step_text

_MARKDOWN_ENDINGS = ("md", "markdown", "mdx")
_FRONTMATTER = re.compile(r"\A---\n(.*?\n)---(?=\n|\Z)", re.DOTALL)
_TOOLS_NAMED = 4


class Line(NamedTuple):
    """A line of a file, of a tool's output, or of a run of steps."""

    html: str
    is_hit: bool
    number: int | None = None
    has_failed: bool = False


@dataclass(frozen=True)
class Block:
    """A part of a message. Prose has `html`, and the other kinds have `lines`."""

    kind: Literal["prose", "steps", "output", "code"]
    html: Markup = field(default_factory=Markup)
    lines: Sequence[Line] = ()
    summary: str = ""
    """What a folded block says of itself."""

    @property
    def has_hit(self) -> bool:
        return any(line.is_hit for line in self.lines)


@dataclass(frozen=True)
class Message:
    """All that one speaker said at a time, or a file."""

    first_turn: Turn
    opens_document: bool
    blocks: list[Block]


class Target(NamedTuple):
    """What is known of the line at which a thread is to open."""

    words: Sequence[str]
    """What was searched for, in lower case."""
    text: str | None
    number: int | None
    """Its number in a file."""

    def fit(self, text: str, number: int | None) -> tuple[bool, bool, int]:
        """Return how well a line fits. Greater is better."""
        has_number = number is not None and number == self.number
        return has_number, text == self.text, sum(word in text.lower() for word in self.words)


class _Speech(NamedTuple):
    """The turns that make one message."""

    turns: list[Turn]
    hit_line: int | None = None
    """The line of its text at which the page opens, counting from 0."""

    @property
    def text(self) -> str:
        return "".join(turn.text for turn in self.turns)


def is_markdown_file(thread: Thread) -> bool:
    """Return whether a thread is a file that can be shown either rendered or as it is written."""
    return thread.kind == "file" and language_of_file(thread.uri or "") in _MARKDOWN_ENDINGS


def messages_of(view: ThreadView, target: Target | None, *, as_source: bool) -> list[Message]:
    """Return the messages of a view. With a `target`, the line of the hit that fits it best is marked."""
    speeches = _speeches(view)
    if target:
        speeches = _with_hit(speeches, target)
    messages: list[Message] = []
    for speech in speeches:
        turn = speech.turns[0]
        opens_document = not messages or messages[-1].first_turn.document != turn.document
        blocks = list(_blocks(speech, view.thread, as_source=as_source))
        if blocks:
            messages.append(Message(turn, opens_document, blocks))
    return messages


def _speeches(view: ThreadView) -> list[_Speech]:
    """Join the turns that were only parted by the end of a drawer."""
    speeches: list[_Speech] = []
    for turn in view.turns:
        if speeches and turn.continues and turn.valid_to == speeches[-1].turns[-1].valid_to:
            speeches[-1].turns.append(turn)
        else:
            speeches.append(_Speech([turn]))
    return speeches


def _with_hit(speeches: list[_Speech], target: Target) -> list[_Speech]:
    """Mark the first of the hit's lines that fit the target best."""
    fits = {
        (place, index): target.fit(text, number)
        for place, speech in enumerate(speeches)
        for index, text, number in _lines_of_hit(speech)
        if text.strip()
    }
    if not fits:
        return speeches
    place, index = max(fits, key=fits.__getitem__)
    return [*speeches[:place], speeches[place]._replace(hit_line=index), *speeches[place + 1 :]]


def _lines_of_hit(speech: _Speech) -> Iterator[tuple[int, str, int | None]]:
    """Yield each line that lies in the hit, with its place in the speech's text and its number in the file."""
    start = 0
    for turn in speech.turns:
        if turn.is_hit:
            numbers = dict(enumerate(turn.numbers()))
            for offset, text in enumerate(lines_of(turn.text)):
                yield start + offset, text, numbers.get(offset)
        start += turn.text.count("\n")


def _blocks(speech: _Speech, thread: Thread, *, as_source: bool) -> Iterator[Block]:
    if speech.turns[0].speaker == TOOL_OUTPUT:
        yield _output(speech)
    elif thread.kind == "transcript":
        yield from _conversation(speech, thread)
    elif is_markdown_file(thread) and not as_source:
        text = _FRONTMATTER.sub(r"```yaml\n\1```", speech.text)
        yield Block("prose", render_markdown(text, is_file=True, hit_line=speech.hit_line))
    elif thread.kind == "file":
        yield _code(speech, language_of_file(thread.uri or ""))
    else:
        yield Block("prose", render_markdown(speech.text, hit_line=speech.hit_line))


def _output(speech: _Speech) -> Block:
    texts = lines_of(printable(speech.text).rstrip())
    lines = [Line(text, index == speech.hit_line) for index, text in enumerate(texts)]
    return Block("output", lines=lines, summary=f"Tool output, {count(len(lines), 'line')}")


def _code(speech: _Speech, language: str) -> Block:
    numbers: list[int | None] = []
    ends_in_a_line = False
    for turn in speech.turns:
        numbers += turn.numbers()[1:] if ends_in_a_line else turn.numbers()  # A long line may span two drawers.
        ends_in_a_line = not turn.text.endswith("\n")
    numbered = zip_longest(highlight_lines(speech.text, language), numbers)
    lines = [Line(html or "", index == speech.hit_line, number) for index, (html, number) in enumerate(numbered)]
    return Block("code", lines=lines)


def _conversation(speech: _Speech, thread: Thread) -> Iterator[Block]:
    """Yield what was said, and between it each run of the agent's steps."""
    start = 0
    for texts in _runs(lines_of(speech.text)):
        hit_line = None
        if speech.hit_line is not None and start <= speech.hit_line < start + len(texts):
            hit_line = speech.hit_line - start
        start += len(texts)
        if STEP.fullmatch(texts[0]):
            yield _steps(texts, hit_line, thread)
        elif any(text.strip() for text in texts):
            yield Block("prose", render_markdown("\n".join(texts), hit_line=hit_line))


def _runs(texts: Sequence[str]) -> Iterator[list[str]]:
    """Yield runs of lines that are steps, and runs that are not. A blank line goes with the line before it."""
    is_step = False

    def kind_of(text: str) -> bool:
        nonlocal is_step
        if text.strip():
            is_step = STEP.fullmatch(text) is not None
        return is_step

    for _, run in groupby(texts, kind_of):
        yield list(run)


def _steps(texts: Sequence[str], hit_line: int | None, thread: Thread) -> Block:
    lines = []
    tools: Counter[str] = Counter()
    for index, text in enumerate(texts):
        step = STEP.fullmatch(text)
        if step is None:
            continue
        lines.append(Line(printable(step_text(step, thread)), index == hit_line, has_failed=step["other"] == "failed"))
        if step["tool"]:
            tools[printable(step["tool"])] += 1
    names = [name if times == 1 else f"{name} ×{times}" for name, times in tools.most_common(_TOOLS_NAMED)]
    if len(tools) > _TOOLS_NAMED:
        names.append("…")
    summary = ", ".join(names) if tools.total() > 1 else lines[0].html
    return Block("steps", lines=lines, summary=summary)
