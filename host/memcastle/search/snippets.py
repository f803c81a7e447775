"""Find the passage of a drawer that shows best why it matched."""

import re
from collections import Counter
from typing import NamedTuple

from memcastle.model.queries import Match
from memcastle.model.stems import stem
from memcastle.model.terms import UNSPACED, words

_SNIPPET_CHARS = 240
_LEAD_CHARS = 60  # The context that is shown before the first match.
_WORD_BREAK_CHARS = 20  # A snippet ends up to so much earlier, if it can then end between words.
_SCANNED_CHARS = 200_000  # Matches beyond this are not looked for.
_WORD = re.compile(r"[^\W_]+")


class _Occurrence(NamedTuple):
    """One of the query's terms in a text, with its offsets in characters."""

    start: int
    end: int
    term: str


class Snippets:
    """Makes the snippets for the hits of one query."""

    def __init__(self, match: Match) -> None:
        self._stem_cache: dict[str, str] = {}
        terms = {term for phrase in (*match.required, *match.optional) for term in phrase.words.split()}
        unspaced = {term for term in terms if UNSPACED.fullmatch(term)}
        pairs = {term for term in unspaced if len(term) > 1}
        # A single character that only ends a run of pairs would match in many places that have nothing to do with it.
        lone_characters = {term for term in unspaced if not any(term in pair for pair in pairs)}
        self._unspaced_terms = pairs | lone_characters
        self._query_stems = {self._stem(term) for term in terms - unspaced}

    def of(self, content: str, passage: int | None = None) -> tuple[str, list[tuple[int, int]]]:
        """Return one line of a drawer's text, and where the matching words start and end in that line.

        The line shows the best of those words or, given `passage`, the text that starts at that offset.
        """
        scanned = content[passage or 0 :][:_SCANNED_CHARS]
        text = " ".join(scanned.split())
        occurrences = sorted(self._find(text))
        focus = _best_start(occurrences) if passage is None else 0
        start, end = _window(text, focus)

        opening = "… " if start or passage else ""
        closing = " …" if end < len(text) else ""
        shown = [occurrence for occurrence in occurrences if start <= occurrence.start and occurrence.end <= end]
        shift = len(opening) - start
        highlights = [(left + shift, right + shift) for left, right in _joined_spans(text, shown)]
        return opening + text[start:end] + closing, highlights

    def _find(self, text: str) -> list[_Occurrence]:
        """Return the words that have one of the query's stems, and the places that have one of its unspaced terms."""
        # Blanks of the same length keep the offsets, and part an unspaced run from a word that touches it.
        spaced = UNSPACED.sub(lambda run: " " * len(run[0]), text)
        occurrences = []
        for word in _WORD.finditer(spaced):
            word_stem = self._stem(word[0])
            if word_stem in self._query_stems:
                occurrences.append(_Occurrence(word.start(), word.end(), word_stem))
        for term in self._unspaced_terms:
            for match in re.finditer(re.escape(term), text):
                occurrences.append(_Occurrence(match.start(), match.end(), term))
        return occurrences

    def _stem(self, word: str) -> str:
        if word not in self._stem_cache:
            self._stem_cache[word] = " ".join(map(stem, words(word)))
        return self._stem_cache[word]


def _joined_spans(text: str, occurrences: list[_Occurrence]) -> list[tuple[int, int]]:
    """Return the spans of sorted occurrences, with one for those that overlap, touch or have only `_` between them."""
    spans: list[tuple[int, int]] = []
    for start, end, _ in occurrences:
        if spans:
            last_start, last_end = spans[-1]
            if start <= last_end or (start == last_end + 1 and text[last_end] == "_"):
                spans[-1] = last_start, end
                continue
        spans.append((start, end))
    return spans


def _best_start(occurrences: list[_Occurrence]) -> int:
    """Return where the first match is of the stretch with the most different terms, and then the most matches."""
    best_start = 0
    best_score = (0, 0)
    # The stretch holds `occurrences[first:after]`: the first one, and all others that would fit in a snippet with it.
    after = 0
    counts: Counter[str] = Counter()
    for first, occurrence in enumerate(occurrences):
        reach = occurrence.start + _SNIPPET_CHARS - _LEAD_CHARS
        while after < len(occurrences) and (after <= first or occurrences[after].end <= reach):
            counts[occurrences[after].term] += 1
            after += 1
        score = (len(counts), after - first)
        if score > best_score:
            best_start = occurrence.start
            best_score = score
        counts[occurrence.term] -= 1
        if not counts[occurrence.term]:
            del counts[occurrence.term]
    return best_start


def _window(text: str, focus: int) -> tuple[int, int]:
    """Return the start and the end of a snippet that shows the offset `focus`, between words where it can be."""
    start = max(0, min(focus - _LEAD_CHARS, len(text) - _SNIPPET_CHARS))
    if start:
        space = text.find(" ", start, focus)
        if space >= 0:
            start = space + 1
    end = start + _SNIPPET_CHARS
    if end >= len(text):
        return start, len(text)
    space = text.rfind(" ", end - _WORD_BREAK_CHARS, end + 1)
    return start, space if space >= 0 else end
