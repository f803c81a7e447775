"""Lay out turns for reading: speech stands out, the work of tools is folded, and the hit has a bar in the margin."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from rich.text import Text

from memcastle.model.line_numbers import lines_of
from memcastle.model.reading import Thread, Turn
from memcastle.model.text import count
from memcastle.model.times import local_minute
from memcastle.model.turns import STEP, TOOL_OUTPUT
from memcastle.tui.reading.markdown import coloured_lines, language_of, markdown_rows
from memcastle.tui.text import ACCENT, BAD, MATCH, WARNING, clip, dotted, one_line, plain, wrap, wrap_code
from memcastle.wording.threads import step_text

_HIT_BAR = ("┃ ", WARNING)
_MARGIN = "  "
_MAX_TEXT_COLUMNS = 110
_MIN_TEXT_COLUMNS = 12
_LINE_NUMBER_COLUMNS = 4
_MAX_UNFOLDED_STEPS = 2
_MARKDOWN_SUFFIXES = (".md", ".markdown")
_FENCE = re.compile(r"^ *(?:```|~~~)", re.MULTILINE)
_AGENTS = ("assistant", "subagent")


@dataclass(frozen=True)
class Marks:
    """What a search found in a thread."""

    words: frozenset[str] = frozenset()
    """The words to highlight, wherever they stand."""
    snippet: str = ""
    """The passage at which to open it. Without one, no part is marked as the hit."""
    line: int | None = None
    """In a file, the line of that passage."""

    @property
    def pattern(self) -> re.Pattern[str] | None:
        """What finds the words, other than within a longer word of Latin letters."""
        longest_first = sorted(self.words, key=len, reverse=True)
        choices = [
            rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])" if word.isascii() else re.escape(word)
            for word in longest_first
        ]
        return re.compile("|".join(choices), re.IGNORECASE) if choices else None


@dataclass(frozen=True)
class Look:
    """How the user wants threads shown."""

    width: int
    unfolds_tools: bool = False
    is_verbatim: bool = False
    """Whether Markdown is shown as it is stored."""


class Line(NamedTuple):
    """One row of the screen."""

    text: Text
    block: tuple[str, int] | None = None
    """Names the turn or the file's line that it is part of, in the same way at any width."""
    part: int = 0
    """Which of the thread's exchanges, posts or parts it lies in, from 1."""
    is_hit: bool = False
    has_match: bool = False


class Layout:
    """Turns the turns of one thread into lines."""

    def __init__(self, thread: Thread, marks: Marks, look: Look) -> None:
        self._thread = thread
        self._marks = marks
        self._pattern = marks.pattern
        self._look = look
        self._width = max(min(look.width - len(_MARGIN), _MAX_TEXT_COLUMNS), _MIN_TEXT_COLUMNS)
        self._renders_file = (thread.uri or "").lower().endswith(_MARKDOWN_SUFFIXES) and not look.is_verbatim
        # Marking all of a thread would say nothing.
        self._marks_hit = thread.drawers > 1 or (marks.line is not None and not self._renders_file)

    def lines(self, turns: Sequence[Turn], parts_before: int) -> Iterator[Line]:
        """Yield the lines of a stretch of turns, which has so many of the thread's parts before it."""
        parts: dict[str | None, int] = {}
        for turn in turns:
            parts.setdefault(self._part_key(turn), parts_before + len(parts) + 1)
        blocks_by_drawer: Counter[str] = Counter()
        last: Turn | None = None
        for turn in self._joined(turns):
            blocks = self._file_blocks(turn) if self._is_numbered(turn) else [self._speech_block(turn, last)]
            for rows, is_hit in blocks:
                blocks_by_drawer[turn.drawer] += 1
                block = turn.drawer, blocks_by_drawer[turn.drawer]
                for row in rows:
                    yield self._line(row, block, parts[self._part_key(turn)], is_hit)
            last = turn

    def _joined(self, turns: Sequence[Turn]) -> list[Turn]:
        """Return the turns with each one whole, since a drawer may end within a table or a block of code.

        A file is one turn, so it stays in pieces wherever that breaks no block, and only the hit's piece is marked.
        """
        joined: list[Turn] = []
        for turn in turns:
            if joined and self._goes_on(joined[-1], turn):
                last = joined.pop()
                turn = replace(last, text=last.text + turn.text, is_hit=last.is_hit or turn.is_hit)
            joined.append(turn)
        return joined

    def _goes_on(self, last: Turn, turn: Turn) -> bool:
        if not turn.continues or turn.valid_to != last.valid_to or self._is_numbered(turn):
            return False
        return self._thread.kind != "file" or not _ends_a_block(last.text)

    def _is_numbered(self, turn: Turn) -> bool:
        """Return whether to show a turn line by line, with their numbers. A file of Markdown is rendered instead."""
        return bool(turn.numbers()) and not self._renders_file

    def _part_key(self, turn: Turn) -> str | None:
        return turn.document if self._thread.documents > 1 else turn.drawer

    def _line(self, row: Text, block: tuple[str, int], part: int, is_hit: bool) -> Line:
        is_hit = is_hit and bool(self._marks.snippet)
        matches = row.highlight_regex(self._pattern, MATCH) if self._pattern else 0
        is_marked = is_hit and self._marks_hit
        return Line(Text.assemble(_HIT_BAR if is_marked else _MARGIN, row), block, part, is_hit, matches > 0)

    def _file_blocks(self, turn: Turn) -> Iterator[tuple[list[Text], bool]]:
        """Yield the rows of each line of a file, after its number, and whether it is of the hit."""
        if turn.valid_to:
            yield [_ended_text(turn)], False
        lines = coloured_lines("\n".join(lines_of(turn.text)), language_of(turn.uri or ""))
        for number, line in zip(turn.numbers(), lines, strict=False):
            label = str(number or "")
            rows = []
            for row in wrap_code(line, self._width - max(len(label), _LINE_NUMBER_COLUMNS) - 1):
                rows.append(Text.assemble((label.rjust(_LINE_NUMBER_COLUMNS), "dim"), " ", row))
                label = " " * len(label)
            yield rows, turn.is_hit and self._marks.line in (None, number)

    def _speech_block(self, turn: Turn, last: Turn | None) -> tuple[list[Text], bool]:
        """Return the rows of a turn, with who speaks above them and an empty row below, and whether it is the hit."""
        rows = self._heading(turn, last)
        if turn.speaker == TOOL_OUTPUT:
            rows += self._tool_output(turn)
        else:
            rows += self._speech(turn)
        return [*rows, Text()], turn.is_hit

    def _heading(self, turn: Turn, last: Turn | None) -> list[Text]:
        rows = []
        if turn.speaker != TOOL_OUTPUT and (turn.speaker or self._thread.documents > 1):
            is_new_document = last is None or turn.document != last.document
            details = [local_minute(turn.at) if turn.at else None]
            if is_new_document:
                details += [turn.about, turn.short_id]
            style = "bold" if turn.speaker in _AGENTS else f"bold {ACCENT}"
            rows.append(clip(Text.assemble(one_line(turn.speaker or "—", style), "  ", dotted(details)), self._width))
        if turn.valid_to:
            rows.append(_ended_text(turn))
        return rows

    def _tool_output(self, turn: Turn) -> list[Text]:
        output = turn.text.strip("\n")
        if self._is_unfolded(turn, output):
            return [Text(f"▾ {TOOL_OUTPUT}", "dim"), *wrap(plain(output, "dim"), self._width)]
        return [Text(f"▸ {TOOL_OUTPUT}, {count(len(lines_of(output)), 'line')}", "dim")]

    def _speech(self, turn: Turn) -> list[Text]:
        """Return what was said, with an empty row between it and each run of steps."""
        rows: list[Text] = []
        for are_steps, lines in groupby(turn.text.split("\n"), self._is_step):
            text = "\n".join(lines).strip("\n")
            if not text.strip():
                continue
            if rows:
                rows.append(Text())
            if are_steps:
                rows += self._steps(turn, text)
            elif self._look.is_verbatim:
                rows += wrap(plain(text), self._width)
            else:
                rows += markdown_rows(text, self._width, keeps_breaks=self._thread.kind != "file")
        return rows

    def _is_step(self, line: str) -> bool:
        return self._thread.kind == "transcript" and STEP.fullmatch(line) is not None

    def _steps(self, turn: Turn, text: str) -> list[Text]:
        """Return a run of tool calls: whole, or with a row for each, or counted in one row."""
        steps = list(filter(None, map(STEP.fullmatch, text.split("\n"))))
        rows = [one_line(f"• {step_text(step, self._thread)}", BAD if _is_failure(step) else "dim") for step in steps]
        if self._is_unfolded(turn, text):
            return [piece for row in rows for piece in wrap(row, self._width)]
        tools = Counter(step["tool"] for step in steps if step["tool"])
        if len(steps) <= _MAX_UNFOLDED_STEPS or not tools:
            return [clip(row, self._width) for row in rows]
        failures = sum(map(_is_failure, steps))
        names = ", ".join(name if calls == 1 else f"{name} ×{calls}" for name, calls in tools.most_common())
        summary = Text.assemble(
            (f"▸ {count(tools.total(), 'tool call')}", "dim"),
            (f", {failures} failed" if failures else "", BAD),
            ": ",
            one_line(names, "dim"),
        )
        return [clip(summary, self._width)]

    def _is_unfolded(self, turn: Turn, text: str) -> bool:
        """Return whether to show the work of tools whole: if that was asked for, or if the hit may lie in it."""
        return self._look.unfolds_tools or bool(turn.is_hit and self._pattern and self._pattern.search(text))


def _ends_a_block(markdown: str) -> bool:
    return markdown.endswith("\n\n") and len(_FENCE.findall(markdown)) % 2 == 0


def _is_failure(step: re.Match[str]) -> bool:
    return bool(step["other"] == "failed")


def _ended_text(turn: Turn) -> Text:
    assert turn.valid_to
    return Text(f"no longer current, since {local_minute(turn.valid_to)}", WARNING)
