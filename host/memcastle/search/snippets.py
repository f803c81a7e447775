"""Find the passage of a drawer that shows best why it matched, and prefer an answer to the question that led to it."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from memcastle.model.deferred import pattern
from memcastle.model.drawers import Drawer
from memcastle.model.folding import folded_words
from memcastle.model.name_parts import is_camel_case, parts_of
from memcastle.model.terms import UNSPACED, is_unspaced
from memcastle.model.turns import HEADING, speaker_of, with_plain_headings
from memcastle.search.activity import ACTIVITY_LINE, is_transcript
from memcastle.search.definitions import definitions_in
from memcastle.search.lexical import Scorer

Span = tuple[int, int]

_SNIPPET_CHARS = 240
_LEAD_CHARS = 60  # The context that is shown before the first match.
_WORD_BREAK_CHARS = 20  # A snippet ends up to so much earlier, if it can then end between words.
_SCANNED_CHARS = 200_000  # Matches beyond this are not looked for.
_WEIGHED_MATCHES = 2_000
_READ_AHEAD_CHARS = 8_000  # Enough to fill a snippet, after tool calls and indentation have been left out.
_WORD = pattern(r"[^\W_](?:[^\W_]|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0dff])*")
_SENTENCE_START = pattern(r"(?:\n|[.!?] )\s*")

# What a match is worth in these places, beside one in what was answered.
_QUESTION_FACTOR = 0.5
_ACTIVITY_FACTOR = 0.9
_DEFINITION_FACTOR = 2.0
_RELATED_WORD_WEIGHT = 0.1  # A word that only means the same decides nothing, unless there are no others.


class Passage(NamedTuple):
    """The part of a drawer that a hit shows."""

    offset: int
    """Where its first match is in the drawer's text."""
    snippet: str
    highlights: list[Span]


class _Occurrence(NamedTuple):
    """One of the query's words in a text, with its offsets in characters."""

    start: int
    end: int
    key: str
    weight: float


class Snippets:
    """Makes the snippets for the hits of one query."""

    def __init__(self, scorer: Scorer) -> None:
        self._matcher = scorer.matcher
        self._weights = {key: scorer.weights[term] for key, term in scorer.matcher.terms_by_key.items()}
        self._keys_by_word: dict[str, set[str]] = {}
        forms = [form for term in scorer.query.terms for form in term.forms]
        unspaced = {word for form in forms for word in form.words.split() if is_unspaced(word)}
        pairs = {word for word in unspaced if len(word) > 1}
        # A single character that only ends a run of pairs would match in many places that have nothing to do with it.
        self._unspaced = pairs | {word for word in unspaced if not any(word in pair for pair in pairs)}

    def of(self, drawer: Drawer, start: int | None = None, related: Collection[str] = ()) -> Passage:
        """Return one line of a drawer's text that shows its best matches or, given `start`, what begins there.

        The words in `related` count as weak matches.
        """
        offset = self._best_offset(drawer, related) if start is None else start
        begin = _beginning(drawer.content, offset) if start is None else start
        text = _one_line(drawer, begin, offset)
        end = _ending(text)
        has_more_before = bool(ACTIVITY_LINE.sub("", HEADING.sub("", drawer.content[:begin])).strip())
        has_more_after = end < len(text) or begin + _READ_AHEAD_CHARS < len(drawer.content)
        snippet = ("… " if has_more_before else "") + text[:end] + (" …" if has_more_after else "")
        return Passage(offset, snippet, self.highlights(snippet))

    def highlights(self, text: str) -> list[Span]:
        """Return where the query's words start and end in a text."""
        return _joined_spans(text, self._find(text, ()))

    def _best_offset(self, drawer: Drawer, related: Collection[str]) -> int:
        text = drawer.content[:_SCANNED_CHARS]
        occurrences = self._find(text, related)[:_WEIGHED_MATCHES]
        for span, factor in _weighted_places(drawer, text):
            for place in _places_in(occurrences, span):
                occurrences[place] = occurrences[place]._replace(weight=occurrences[place].weight * factor)
        # A snippet shows either speech or tool calls, and an excerpt only a few lines.
        calls = [line.span() for line in ACTIVITY_LINE.finditer(text)] if is_transcript(drawer) else []
        in_calls = {occurrences[place] for span in calls for place in _places_in(occurrences, span)}
        spoken = [occurrence for occurrence in occurrences if occurrence.weight and occurrence not in in_calls]
        best = max(_best_stretch(spoken), _best_stretch(sorted(in_calls)), key=_worth)
        if best and drawer.source.kind == "file":
            lines = groupby(best, lambda occurrence: text.rfind("\n", 0, occurrence.start))
            best = max((list(on_line) for _, on_line in lines), key=_worth)
        return best[0].start if best else 0

    def _find(self, text: str, related: Collection[str]) -> list[_Occurrence]:
        """Return, in order, the words that match the query, and the places that have one of its unspaced terms."""
        # Blanks of the same length keep the offsets, and part an unspaced run from a word that touches it.
        spaced = text if text.isascii() else UNSPACED.sub(lambda run: " " * len(run[0]), text)
        occurrences = []
        for word in _WORD.finditer(spaced):
            for key in self._keys_of(word[0]):
                occurrences.append(_Occurrence(*word.span(), key, self._weights[key]))
            if related and word[0].lower() in related:
                occurrences.append(_Occurrence(*word.span(), word[0].lower(), _RELATED_WORD_WEIGHT))
        for term in self._unspaced:
            occurrences += [_Occurrence(*match.span(), term, 1) for match in re.finditer(re.escape(term), text)]
        return sorted(occurrences)

    def _keys_of(self, word: str) -> set[str]:
        """Return the query's stems and prefixes that a word, or a part of it, matches."""
        if word not in self._keys_by_word:
            is_plain = word.isascii() and word.islower()  # Most words are, and need no folding.
            parts = [word] if is_plain else [*folded_words(word), *(parts_of(word) if is_camel_case(word) else ())]
            self._keys_by_word[word] = {key for part in parts for key in self._matcher.keys_of(part)}
        return self._keys_by_word[word]


def _weighted_places(drawer: Drawer, text: str) -> Iterator[tuple[Span, float]]:
    """Yield the spans of a text in which a match is worth more or less, each with its factor."""
    if drawer.source.kind == "file":
        for name, start in definitions_in(text):
            yield (start, start + len(name)), _DEFINITION_FACTOR
    if not is_transcript(drawer):
        return
    for line in ACTIVITY_LINE.finditer(text):
        yield line.span(), _ACTIVITY_FACTOR
    headings = list(HEADING.finditer(text))
    for heading in headings:
        yield heading.span(), 0
    for heading, following in pairwise(headings):
        if speaker_of(heading) == "user":
            yield (heading.end(), following.start()), _QUESTION_FACTOR


def _places_in(occurrences: Sequence[_Occurrence], span: Span) -> range:
    """Return the places, in a sorted list, of the occurrences that start within a span."""
    first, after = (bisect_left(occurrences, offset, key=lambda occurrence: occurrence.start) for offset in span)
    return range(first, after)


def _best_stretch(occurrences: Sequence[_Occurrence]) -> Sequence[_Occurrence]:
    """Return the worthiest run of sorted occurrences that fits in a snippet, and of equal ones the first."""
    stretches = []
    for occurrence in occurrences:
        places = _places_in(occurrences, (occurrence.start, occurrence.start + _SNIPPET_CHARS - _LEAD_CHARS))
        stretches.append(occurrences[places.start : places.stop])
    return max(stretches, key=_worth, default=[])


def _worth(occurrences: Sequence[_Occurrence]) -> tuple[float, int]:
    """Return what some occurrences' different words weigh together, and then how many occurrences they are."""
    weights: dict[str, float] = {}
    for _, _, key, weight in occurrences:
        weights[key] = max(weights.get(key, 0), weight)
    return round(sum(weights.values()), 6), len(occurrences)


def _beginning(text: str, offset: int) -> int:
    """Return where a snippet that shows an offset begins: with its sentence if that is near, or else between words."""
    earliest = offset - _LEAD_CHARS
    if earliest <= 0 and "\n" not in text[:offset]:
        return 0
    sentences = list(_SENTENCE_START.finditer(text, max(earliest, 0), offset))
    if sentences:
        return sentences[-1].end()
    return text.find(" ", earliest, offset) + 1 or earliest


def _one_line(drawer: Drawer, begin: int, offset: int) -> str:
    """Return a drawer's text from `begin` as one line. Tool calls are left out, unless the match is in one."""
    text = drawer.content[begin : begin + _READ_AHEAD_CHARS]
    if is_transcript(drawer):
        text = with_plain_headings(text)
        line_start = drawer.content.rfind("\n", 0, offset) + 1
        if not ACTIVITY_LINE.match(drawer.content, line_start):
            text = ACTIVITY_LINE.sub("", text)
    return " ".join(text.split())


def _ending(text: str) -> int:
    """Return where a snippet of this text ends, between words where it can."""
    if len(text) <= _SNIPPET_CHARS:
        return len(text)
    space = text.rfind(" ", _SNIPPET_CHARS - _WORD_BREAK_CHARS, _SNIPPET_CHARS + 1)
    return space if space >= 0 else _SNIPPET_CHARS


def _joined_spans(text: str, occurrences: list[_Occurrence]) -> list[Span]:
    """Return the spans of sorted occurrences, with one for those that overlap, touch or have only `_` between them."""
    spans: list[Span] = []
    for start, end, _, _ in occurrences:
        if spans:
            last_start, last_end = spans[-1]
            if start <= last_end or (start == last_end + 1 and text[last_end] == "_"):
                spans[-1] = last_start, max(end, last_end)
                continue
        spans.append((start, end))
    return spans
