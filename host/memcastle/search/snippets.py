"""Find the passage of a drawer that shows best why it matched."""

import re
from collections import Counter
from typing import NamedTuple

from memcastle.model.queries import Match
from memcastle.model.stems import stem
from memcastle.model.terms import UNSPACED, words

_CHARS = 240
_LEAD_CHARS = 60
_SCANNED_CHARS = 200_000
_WORD = re.compile(r"[^\W_]+")


class _Found(NamedTuple):
    start: int
    end: int
    term: str


class Snippets:
    def __init__(self, match: Match) -> None:
        self._stems: dict[str, str] = {}
        terms = {term for phrase in (*match.required, *match.optional) for term in phrase.words.split()}
        unspaced = {term for term in terms if UNSPACED.fullmatch(term)}
        pairs = {term for term in unspaced if len(term) > 1}
        self._unspaced = pairs | {term for term in unspaced if not any(term in pair for pair in pairs)}
        self._wanted = {self._stem(term) for term in terms - unspaced}

    def of(self, content: str, passage: int | None = None) -> tuple[str, list[tuple[int, int]]]:
        """One line of text, and where the matching words lie in it. It shows the best of those, or
        the passage that starts at the given place."""
        text = " ".join(content[passage or 0 :][:_SCANNED_CHARS].split())
        found = sorted(self._find(text))
        start, end = _window(text, _best_start(found) if passage is None else 0)
        lead = "… " if start or passage else ""
        marks: list[tuple[int, int]] = []
        for each in found:
            if start <= each.start and each.end <= end:
                left, right = (at - start + len(lead) for at in (each.start, each.end))
                if marks and (
                    left <= marks[-1][1] or (text[each.start - 1 : each.start] == "_" and left == marks[-1][1] + 1)
                ):
                    left = marks.pop()[0]
                marks.append((left, right))
        return lead + text[start:end] + (" …" if end < len(text) else ""), marks

    def _find(self, text: str) -> list[_Found]:
        spaced = UNSPACED.sub(lambda run: " " * len(run[0]), text)
        stems = ((word, self._stem(word[0])) for word in _WORD.finditer(spaced))
        found = [_Found(*word.span(), stem) for word, stem in stems if stem in self._wanted]
        for term in self._unspaced:
            found += (_Found(*at.span(), term) for at in re.finditer(re.escape(term), text))
        return found

    def _stem(self, word: str) -> str:
        if word not in self._stems:
            self._stems[word] = " ".join(map(stem, words(word)))
        return self._stems[word]


def _best_start(found: list[_Found]) -> int:
    """The first match of the stretch with the most different terms, and then the most matches."""
    best, best_score, last = 0, (0, 0), 0
    inside: Counter[str] = Counter()
    for first, each in enumerate(found):
        while last < len(found) and (last <= first or found[last].end <= each.start + _CHARS - _LEAD_CHARS):
            inside[found[last].term] += 1
            last += 1
        if (score := (len(+inside), last - first)) > best_score:
            best, best_score = each.start, score
        inside[each.term] -= 1
    return best


def _window(text: str, at: int) -> tuple[int, int]:
    start = max(0, min(at - _LEAD_CHARS, len(text) - _CHARS))
    if start and (space := text.find(" ", start, at)) >= 0:
        start = space + 1
    end = start + _CHARS
    if end < len(text) and (space := text.rfind(" ", end - 20, end + 1)) >= 0:
        end = space
    return start, min(end, len(text))
