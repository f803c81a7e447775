"""Find the entities that may be the same as another, for a person to judge."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from rapidfuzz.distance import OSA

from memcastle.model.resolution import name_key

_MAX_CANDIDATES = 5
_MAX_EDITS = 2
_MIN_KEY_CHARS = 4
_MIN_SIMILARITY = 0.75


class Likeness(NamedTuple):
    """How much two names are alike, and in what way."""

    similarity: float
    reason: Literal["same name", "similar spelling", "part of the name"]


def likely_namesakes(names: Sequence[str], others: Iterable[tuple[str, str]], *, typos: bool) -> dict[str, Likeness]:
    """Return, the most alike first, the ids of the few entities that have a name like one of these.

    `others` are pairs of an entity's id and one of its spellings. Without `typos`, only the very same name counts.
    """
    ours = [(name_key(name), _word_keys(name)) for name in names]
    best: dict[str, Likeness] = {}
    for id, other in others:
        other_key = name_key(other)
        for key, words in ours:
            likeness = _compare(key, words, other_key, other) if typos or key == other_key else None
            if likeness and likeness > best.get(id, Likeness(0, "same name")):
                best[id] = likeness
    ranked = sorted(best, key=lambda id: (-best[id].similarity, id))
    return {id: best[id] for id in ranked[:_MAX_CANDIDATES]}


def _compare(key: str, words: set[str], other_key: str, other: str) -> Likeness | None:
    if key == other_key:
        return Likeness(1.0, "same name")
    shorter, longer = sorted((key, other_key), key=len)
    if shorter in longer and (words < _word_keys(other) or _word_keys(other) < words):
        return Likeness(round(len(shorter) / len(longer), 2), "part of the name")
    # Names that differ in a number, such as two issues, are not spellings of one.
    if len(shorter) < _MIN_KEY_CHARS or not (key + other_key).isalpha():
        return None
    edits = OSA.distance(key, other_key, score_cutoff=_MAX_EDITS)
    similarity = round(1 - edits / len(longer), 2)
    return Likeness(similarity, "similar spelling") if edits <= _MAX_EDITS and similarity >= _MIN_SIMILARITY else None


def _word_keys(name: str) -> set[str]:
    """Return the keys of a name's words. A repository's owner and name count as two."""
    return {name_key(word) for word in name.replace("/", " ").split()}
