"""Compare texts line by line, and the changed lines word by word, at a bounded cost."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from memcastle.model import limits
from memcastle.model.revisions import ChangedText
from memcastle.model.terms import UNSPACED
from memcastle.model.text import printable

_CONTEXT_LINES = 3
_LEAST_FOLDED = 3  # A fold takes as much room as fewer lines do.
_MOST_FOLDED = 100  # A longer run is only counted.
_SHOWN_CHARS = 200_000
_COMPARED_CHARS = 250_000  # Word by word, in one diff.
_SPAN_CHARS = 2_000
_LEAST_SHARED = 0.4  # Lines that share less of their text were rewritten, and marks in them would be noise.

_UNSPACED_LETTER = UNSPACED.pattern.removesuffix("+")
# A letter of a script without spaces, a word, a run of spaces, or any other character.
_WORD = re.compile(rf"{_UNSPACED_LETTER}|(?:(?!{_UNSPACED_LETTER})\w)+|[^\S\n]+|.", re.DOTALL)

LineKind = Literal["same", "removed", "added"]


class Span(NamedTuple):
    """A part of a line. It is marked if its words are the ones that changed."""

    text: str
    is_marked: bool = False


class DiffLine(NamedTuple):
    kind: LineKind
    spans: list[Span]


class Run(NamedTuple):
    """Lines that are shown, lines that are folded away, or a gap where unchanged text is left out."""

    kind: Literal["shown", "folded", "gap"]
    lines: Sequence[DiffLine] = ()


@dataclass
class Diff:
    """The differences between texts, ready to be shown. `added` and `removed` count lines, shown or not."""

    runs: list[Run] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    is_cut: bool = False
    """Whether there was no room for all the lines."""
    is_rough: bool = False
    """Whether a stretch was too long to compare, so that all of it counts as replaced."""
    _lines_left: int = limits.WEB_DIFF_LINES
    _chars_left: int = _SHOWN_CHARS
    _comparable_chars: int = _COMPARED_CHARS

    def add_changed(self, block: "_Block") -> None:
        """Count and add lines that were replaced. Their words are compared until enough have been."""
        self.removed += len(block.old)
        self.added += len(block.new)
        self.is_rough |= block.is_rough
        if self.is_cut:
            return
        chars = sum(map(len, block.old + block.new)) + len(block.old) + len(block.new)
        words = None
        if block.old and block.new and chars <= self._comparable_chars:
            self._comparable_chars -= chars
            words = _compare_words("\n".join(block.old), "\n".join(block.new))
        self.add("shown", _changed_lines(block, words))

    def add(self, kind: Literal["shown", "folded"], lines: Iterator[DiffLine]) -> None:
        """Add a run, with as many of its lines as there is room for."""
        kept = []
        for line in lines:
            if self._lines_left <= 0 or self._chars_left <= 0:
                self.is_cut = True
                break
            kept.append(line)
            self._lines_left -= 1
            self._chars_left -= sum(len(span.text) for span in line.spans)
        if kept:
            self.runs.append(Run(kind, kept))

    def add_gap(self) -> None:
        if self.runs and not self.is_cut:
            self.runs.append(Run("gap"))


class _Block(NamedTuple):
    """Items that two sequences share, or those of the one that the other has replaced."""

    is_same: bool
    old: list[str]
    new: list[str]
    is_rough: bool = False


def diff_of(texts: Sequence[ChangedText]) -> Diff:
    """Compare each pair of texts, and return the differences of them all, with a gap between two pairs."""
    diff = Diff()
    for text in texts:
        diff.add_gap()
        blocks = _compare(_lines(text.before), _lines(text.after))
        for place, block in enumerate(blocks):
            if block.is_same:
                _add_unchanged(diff, block.new, follows_change=place > 0, precedes_change=place < len(blocks) - 1)
            else:
                diff.add_changed(block)
    return diff


def _lines(text: str) -> list[str]:
    return printable(text).removesuffix("\n").split("\n") if text else []


def _compare(old: list[str], new: list[str]) -> list[_Block]:
    """Return, in order, what two sequences share and where they differ."""
    start = _shared_length(old, new)
    end = _shared_length(old[start:][::-1], new[start:][::-1])
    old_middle = old[start : len(old) - end]
    new_middle = new[start : len(new) - end]
    if max(len(old_middle), len(new_middle)) > limits.WEB_DIFF_ITEMS and min(len(old_middle), len(new_middle)) > 0:
        middle = [_Block(False, old_middle, new_middle, is_rough=True)]
    else:
        middle = list(_aligned(old_middle, new_middle))
    head = old[:start]
    tail = old[len(old) - end :]
    blocks = [_Block(True, head, head), *middle, _Block(True, tail, tail)]
    return [block for block in blocks if block.old or block.new]


def _shared_length(old: Sequence[str], new: Sequence[str]) -> int:
    """Return how many items two sequences start with alike."""
    differences = (place for place, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differences, min(len(old), len(new)))


def _aligned(old: list[str], new: list[str]) -> Iterator[_Block]:
    """Yield the blocks of a longest common subsequence. Unlike `difflib`, this has no input on which it is slow."""
    for is_same, group in groupby(Indel.opcodes(old, new), lambda step: step.tag == "equal"):
        steps = list(group)
        first, last = steps[0], steps[-1]
        yield _Block(is_same, old[first.src_start : last.src_end], new[first.dest_start : last.dest_end])


def _add_unchanged(diff: Diff, lines: list[str], *, follows_change: bool, precedes_change: bool) -> None:
    """Add unchanged lines. Those next to a change are shown, and the rest is folded or left out."""
    start = _CONTEXT_LINES if follows_change else 0
    end = len(lines) - _CONTEXT_LINES if precedes_change else len(lines)
    if end - start < _LEAST_FOLDED:
        diff.add("shown", _plain("same", lines))
        return
    diff.add("shown", _plain("same", lines[:start]))
    if end - start <= _MOST_FOLDED:
        diff.add("folded", _plain("same", lines[start:end]))
    elif follows_change and precedes_change:
        diff.add_gap()
    diff.add("shown", _plain("same", lines[end:]))


def _plain(kind: LineKind, lines: Sequence[str]) -> Iterator[DiffLine]:
    return (DiffLine(kind, [_span(line)]) for line in lines)


def _span(text: str, is_marked: bool = False) -> Span:
    """Return a span that has only the two ends of a very long text."""
    if len(text) > _SPAN_CHARS:
        half = _SPAN_CHARS // 2
        text = f"{text[:half]} […] {text[-half:]}"
    return Span(text, is_marked)


def _changed_lines(block: _Block, words: list[_Block] | None) -> Iterator[DiffLine]:
    """Yield the removed lines and then the added ones, with the words marked that tell them apart."""
    if words is None:
        yield from _plain("removed", block.old)
        yield from _plain("added", block.new)
        return
    yield from _marked("removed", [Span("".join(part.old), not part.is_same) for part in words])
    yield from _marked("added", [Span("".join(part.new), not part.is_same) for part in words])


def _compare_words(old: str, new: str) -> list[_Block] | None:
    """Compare texts word by word. Return `None` if they have little in common."""
    blocks = _compare(_WORD.findall(old), _WORD.findall(new))
    shared = sum(len(word.strip()) for block in blocks if block.is_same for word in block.old)
    shorter = min(len("".join(text.split())) for text in (old, new))
    if shared < _LEAST_SHARED * shorter:
        return None
    return _without_lone_spaces(blocks)


def _without_lone_spaces(blocks: list[_Block]) -> list[_Block]:
    """Count a space between two changes as changed, so that a phrase gets one mark and not one for each word."""
    joined: list[_Block] = []
    for place, block in enumerate(blocks):
        is_lone_space = block.old == [" "] and 0 < place < len(blocks) - 1
        is_same = block.is_same and not is_lone_space
        if joined and not is_same and not joined[-1].is_same:
            joined[-1].old.extend(block.old)
            joined[-1].new.extend(block.new)
        else:
            joined.append(_Block(is_same, list(block.old), list(block.new)))
    return joined


def _marked(kind: LineKind, spans: Sequence[Span]) -> Iterator[DiffLine]:
    """Yield the lines of a text that is given in spans."""
    line: list[Span] = []
    for span in spans:
        for place, text in enumerate(span.text.split("\n")):
            if place > 0:
                yield DiffLine(kind, line)
                line = []
            line += _spans(text, span.is_marked)
    yield DiffLine(kind, line)


def _spans(text: str, is_marked: bool) -> list[Span]:
    """Return a part of a line, with the spaces around changed words left unmarked."""
    words = text.strip()
    if not is_marked or not words:
        return [_span(text, is_marked)] if text else []
    before, _, after = text.partition(words)
    return [span for span in (_span(before), _span(words, is_marked=True), _span(after)) if span.text]
