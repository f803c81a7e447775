"""Keep forgotten text from coming back, without keeping the text.

A document that is forgotten whole needs only its id. For one drawer of a longer document that is not
enough, nor is the drawer's hash: an edit nearby, or wrapping its lines anew, would put the same words
into another drawer. So the tombstone holds a short hash, a mark, of every run of six words in it, and
later versions are filed without the runs that are marked.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from hashlib import blake2b
from typing import Literal

from memcastle.model.deferred import pattern
from memcastle.model.frozen import field, frozen
from memcastle.model.moves import FiledWorkspace
from memcastle.model.serial import Result
from memcastle.model.terms import UNSPACED
from memcastle.model.threads import ThreadKey

STRUCK = "[forgotten]"
"""What stands in a drawer in place of forgotten words."""

KINDS_WITH_PLAIN_STATE = ["file", "transcript"]
"""The documents whose state is sizes and hashes. Any other's may quote it, as an issue's has its title."""

# A mark is one byte for the number of words in its run, and then their hash. Marks are stored, so these cannot change.
_RUN_WORDS = 6
_HASH_BYTES = 5
_HASH_BITS = 8 * _HASH_BYTES

# In a script without spaces, each character counts as a word.
_ONE_UNSPACED = UNSPACED.pattern.removesuffix("+")
_WORD = pattern(rf"{_ONE_UNSPACED}|(?:(?!{_ONE_UNSPACED})\w)+")
# A transcript's line of activity.
_WORK_LINE = pattern(r"^(?:(?P<call>\[tool: [^\]\n]*\])|\[failed\]|\[branch: ).*", re.MULTILINE)


@frozen
class Target:
    """What to forget: one drawer, or every document that `source_ids` filed or that lies under `uris`."""

    label: str
    """What the user named. Results and tombstones show it."""
    drawer_id: str | None = None
    whole_document: bool = False
    """Whether to forget the whole document that `drawer_id` is part of."""
    source_ids: list[str] = field(default_factory=list)
    uris: list[str] = field(default_factory=list)
    defer_scrub: bool = False
    """Whether the host will call `Scrubbing.finish` itself. It is set only for a backend that has that part."""
    threads: list[ThreadKey] = field(default_factory=list)
    """More to forget. Like `project`, it is set only for a backend that has the part `Threads`."""
    project: str | None = None
    """The project whose documents and written drawers are all to go. Letter case does not matter."""
    misfiled: list[FiledWorkspace] = field(default_factory=list)
    """The workspaces whose transcripts and notes belong to `project`, and have yet to be moved there."""


LeftoverReason = Literal["same_text", "similar_text", "similar_address"]

LEFTOVER_WORDING: dict[LeftoverReason, str] = {
    "same_text": "holds some of the same text",
    "similar_text": "holds similar text",
    "similar_address": "has a similar address",
}


@frozen
class Leftover(Result):
    """A document or a written drawer that `forget` leaves, though the user may have meant it too."""

    reason: LeftoverReason
    drawer: str
    """The id of the drawer, or of one of the document's."""
    uri: str | None
    """The document's address."""
    in_history: bool
    """Whether that drawer has been replaced or deleted, like those of a file under its old name."""

    def describe(self) -> str:
        """Return a warning, which names it in a way that `forget` takes."""
        name = self.uri or f"the drawer {self.drawer}"
        where = " in history" if self.in_history else ""
        return f"{name} stays{where}, and {LEFTOVER_WORDING[self.reason]}"


@frozen
class Forgotten(Result):
    """What `forget` erased or, in a preview, would erase."""

    target: str
    """The label of what was to be forgotten."""
    documents: int
    drawers: int
    """How many drawers, counting every version."""
    copies: list[str]
    """The ids of the first few other drawers that hold exactly the same text, as a renamed file leaves behind."""
    leftovers: list[Leftover] = field(default_factory=list)
    """The first few things that stay, and have the same text, similar text or a similar address."""
    facts: list[str] = field(default_factory=list)
    """The ids of the first few asserted facts that stay, and keep a name that no other drawer mentions."""


@frozen
class Tombstone(Result):
    """A record that `target` was forgotten, which keeps its documents from being filed again."""

    target: str
    documents: int
    created_at: datetime


def marks_of(texts: Iterable[str]) -> frozenset[int]:
    """Return the marks that a tombstone keeps for these texts, for `strike` to find them by.

    A text with fewer words than a run is one shorter run.
    """
    marks: set[int] = set()
    for text in texts:
        words = _WORD.findall(text)
        if words:
            marks.update(_marks(words, min(len(words), _RUN_WORDS)))
    return frozenset(marks)


def strike(pieces: Sequence[str], marks: frozenset[int]) -> list[str]:
    """Return the pieces of one text with `[forgotten]` in place of its marked runs.

    A run may cross from one piece to the next. A piece that has no word left comes back empty.
    """
    words_by_piece = [list(_WORD.finditer(piece)) for piece in pieces]
    words = [word[0] for piece_words in words_by_piece for word in piece_words]
    struck = _struck_flags(words, marks)
    for number in _struck_in_outline(pieces, words_by_piece, marks):
        struck[number] = 1
    flags = iter(struck)
    remains = []
    for piece, piece_words in zip(pieces, words_by_piece, strict=True):
        flagged = [(word, next(flags)) for word in piece_words]
        remains.append(_without_struck(piece, flagged))
    return remains


def _struck_in_outline(
    pieces: Sequence[str], words_by_piece: list[list[re.Match[str]]], marks: frozenset[int]
) -> Iterator[int]:
    """Yield the numbers of a transcript's words that lie in a marked run once the details of its work are left out.

    Marks may have been made when a tool call was only `[tool: NAME]`. A short remark between two calls is known only
    by runs that reach into them. The details go with the word before them.
    """
    text = "".join(pieces)
    is_detail = bytearray(len(text))
    for line in _WORK_LINE.finditer(text):
        start = line.end("call") if line["call"] else line.start()
        is_detail[start : line.end()] = b"\1" * (line.end() - start)
    if not any(is_detail):
        return
    outline: list[str] = []
    anchors: list[int] = []  # For each word of the text, the last word of the outline that is not after it.
    offset = 0
    for piece, piece_words in zip(pieces, words_by_piece, strict=True):
        for word in piece_words:
            if not is_detail[offset + word.start()]:
                outline.append(word[0])
            anchors.append(len(outline) - 1)
        offset += len(piece)
    flags = _struck_flags(outline, marks)
    yield from (number for number, anchor in enumerate(anchors) if anchor >= 0 and flags[anchor])


def _struck_flags(words: Sequence[str], marks: frozenset[int]) -> bytearray:
    """Return a byte for each word: 1 if it lies in a marked run, or else 0."""
    flags = bytearray(len(words))
    run_lengths = {mark >> _HASH_BITS for mark in marks}
    for length in run_lengths:
        for start, mark in enumerate(_marks(words, length)):
            if mark in marks:
                flags[start : start + length] = b"\1" * length
    return flags


def _marks(words: Sequence[str], length: int) -> Iterator[int]:
    """Yield the mark of each run of `length` words, in order."""
    for start in range(len(words) - length + 1):
        run = " ".join(words[start : start + length])
        digest = blake2b(run.encode(), digest_size=_HASH_BYTES).digest()
        yield int.from_bytes(bytes([length]) + digest)


def _without_struck(piece: str, words: list[tuple[re.Match[str], int]]) -> str:
    """Return a piece with one `STRUCK` for each series of struck words, and for whatever lies between them."""
    if words and all(is_struck for _, is_struck in words):
        return ""
    parts: list[str] = []
    done = 0  # All before this offset has been copied or dropped.
    follows_struck = False
    for word, is_struck in words:
        if is_struck:
            if not follows_struck:
                parts += (piece[done : word.start()], STRUCK)
            done = word.end()
        follows_struck = bool(is_struck)
    return "".join(parts) + piece[done:]
