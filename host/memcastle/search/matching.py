"""Find a query's terms in a text, by their stems, their prefixes and the parts of `camelCase` names."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from memcastle.model.folding import fold_letters, folded_words
from memcastle.model.name_parts import camel_names, parts_of
from memcastle.model.queries import Phrase
from memcastle.model.stems import stem
from memcastle.search.query import Term

# A stem differs from its word in so many of its last letters at most.
_STEM_TAIL_LETTERS = 2


class Matches(NamedTuple):
    """Where a query's terms are in one text. `positions` and `as_typed` have an item for each term."""

    words: list[str]
    """The text's words, folded."""
    positions: list[list[int]]
    """The words at which the term starts, in order."""
    as_typed: list[bool]
    """Whether the text has the term's very words, and not only another form."""


class _Pattern(NamedTuple):
    """One form of a term, ready to be compared with folded words."""

    words: list[str]
    keys: list[str]
    """What each word of a text must match: a stem, or a prefix followed by `*`."""

    @classmethod
    def of(cls, form: Phrase) -> "_Pattern":
        words = Phrase(fold_letters(form.words)).terms
        keys = list(map(stem, words))
        if form.prefix:
            keys[-1] = f"{words.pop()}*"
        return cls(words, keys)


class Matcher:
    """Finds the terms of one query in any number of texts."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._terms = terms
        self._patterns = [[_Pattern.of(form) for form in term.forms] for term in terms]
        self.terms_by_key = {
            key: term for term, patterns in enumerate(self._patterns) for pattern in patterns for key in pattern.keys
        }
        """The stems, and the prefixes with their `*`, each with the number of a term that has it."""
        self._keys = set(self.terms_by_key)
        self._prefixes = [key[:-1] for key in self._keys if key.endswith("*")]
        self._in_names: dict[str, tuple[set[int], float]] = {}
        # Only a word that begins in one of these ways can match, so most words need not be stemmed.
        self._beginnings = tuple({key[: max(1, len(key) - _STEM_TAIL_LETTERS)] for key in self._keys})

    def find(self, text: str) -> Matches:
        """Return where the terms are among a text's words."""
        words = folded_words(text)
        key_positions = self._key_positions(words)
        in_names = self._positions_in_names(text, words)
        positions = []
        as_typed = []
        for number, patterns in enumerate(self._patterns):
            typed, *others = (_starts(pattern, key_positions) for pattern in patterns)
            typed_words = patterns[0].words
            as_typed.append(any(words[start : start + len(typed_words)] == typed_words for start in typed))
            positions.append(sorted({*typed, *in_names[number]}.union(*others)))
        return Matches(words, positions, as_typed)

    def in_name(self, name: str) -> tuple[set[int], float]:
        """Return the numbers of the terms that a name such as `resetTimer` has, and what share of it they are."""
        if name not in self._in_names:
            self._in_names[name] = self._match_parts(parts_of(name))
        return self._in_names[name]

    def _match_parts(self, parts: Sequence[str]) -> tuple[set[int], float]:
        whole = self._key_positions(["".join(parts)])
        by_parts = self._key_positions(parts)
        if not whole and not by_parts:
            return set(), 0
        found = set()
        covered: set[int] = set()
        for number, patterns in enumerate(self._patterns):
            for pattern in patterns:
                if _starts(pattern, whole):
                    found.add(number)
                    covered.update(range(len(parts)))
                for start in _starts(pattern, by_parts):
                    found.add(number)
                    covered.update(range(start, start + len(pattern.keys)))
        return found, len(covered) / max(len(parts), 1)

    def keys_of(self, word: str) -> set[str]:
        """Return those of the query's stems and prefixes that a folded word matches."""
        if not word.startswith(self._beginnings):
            return set()
        by_stem = {stem(word)} & self._keys
        return by_stem | {f"{prefix}*" for prefix in self._prefixes if word.startswith(prefix)}

    def _key_positions(self, words: Sequence[str]) -> dict[str, list[int]]:
        """Return where each of the query's stems and prefixes is among some words."""
        # Only these two comprehensions see every word of every candidate, so they do as little as they can.
        keys_by_word = {word: self.keys_of(word) for word in set(words) if word.startswith(self._beginnings)}
        relevant = [(position, word) for position, word in enumerate(words) if word in keys_by_word]
        positions = defaultdict(list)
        for position, word in relevant:
            for key in keys_by_word[word]:
                positions[key].append(position)
        return positions

    def _positions_in_names(self, text: str, words: list[str]) -> defaultdict[int, list[int]]:
        """Return, by the number of each term that is not quoted, the words that are names with it among their parts."""
        terms_by_name = {}
        for name in camel_names(text):
            parts = parts_of(name)
            if any(part.startswith(self._beginnings) for part in parts):
                terms_by_name["".join(parts)], _ = self.in_name(name)
        positions = defaultdict(list)
        for position, word in enumerate(words if terms_by_name else ()):
            for number in terms_by_name.get(word, ()):
                if not self._terms[number].is_required:
                    positions[number].append(position)
        return positions


def _starts(pattern: _Pattern, key_positions: dict[str, list[int]]) -> list[int]:
    """Return where a pattern starts: where its first key is, if each later one follows at its own distance."""
    starts = key_positions.get(pattern.keys[0], [])
    for offset, key in enumerate(pattern.keys[1:], 1):
        following = set(key_positions.get(key, ()))
        starts = [start for start in starts if start + offset in following]
    return starts
