"""Decide which entity a name means. Spellings of one name converge, and whatever is in doubt stays apart.

These are pure rules. A backend loads the known names that they need, and calls them inside its transaction.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from memcastle.model.deferred import pattern
from memcastle.model.entities import Rule
from memcastle.model.extraction import OTHER, FoundName
from memcastle.model.folding import fold_letters

_CACHED_KEYS = 8_192  # A name is asked about several times while it is saved.
_MIN_TYPO_CHARS = 6
_MIN_DROPPED_LETTER_CHARS = 8
_NEVER_MISSPELT = ("person", "place")  # Joanna is not Johanna, and Lyon is not Lyons.
_CONFIDENCE: dict[Rule, float] = {"exact": 1.0, "normalized": 0.98, "alias": 0.95}

# Spaces and marks that people put in or leave out at will. A dot or a dash between digits is part of a version.
_SEPARATORS = pattern(r"(?<!\d)[.-]|[.-](?!\d)|[\s_'’`\"“”*,:;!?()\[\]@]")
_DOUBLED = pattern(r"(.)\1+")


class KnownName(NamedTuple):
    """A spelling that an entity has."""

    entity: int
    """Any number by which the backend knows the entity."""
    kind: str
    name: str
    key: str
    is_alias: bool
    """Whether somebody gave it."""


class Resolution(NamedTuple):
    """The entity that a name means, and why."""

    known: KnownName
    rule: Rule
    confidence: float


@lru_cache(maxsize=_CACHED_KEYS)
def name_key(name: str) -> str:
    """Return what the spellings of a name have in common: `Node.js`, `NodeJS` and `node js` all give `nodejs`."""
    folded = fold_letters(name).lower()
    return _SEPARATORS.sub("", folded) or folded


def key_digest(key: str) -> str:
    """Return the hash under which a hidden name is remembered, so that `forget` can erase the name itself."""
    return hashlib.sha256(f"hidden {key}".encode()).hexdigest()[:32]


def resolve(found: FoundName, namesakes: Sequence[KnownName]) -> Resolution | None:
    """Return the entity that a name means among those that have its key, or `None` if it is none of them."""
    fitting = _of_fitting_kind(found.kind, namesakes)
    if not fitting:
        return None
    known = next((known for known in fitting if known.name == found.name), fitting[0])
    rule: Rule = "exact" if known.name == found.name else "normalized"
    if known.is_alias:
        rule = "alias"
    return Resolution(known, rule, _CONFIDENCE[rule])


def ends_of(key: str) -> str:
    """Return the first two characters of a key and its last, which a misspelling of it has too."""
    return key[:2] + key[-1:]


def may_be_misspelt(found: FoundName, key: str) -> bool:
    """Return whether it is worth looking for a name of which this one is a misspelling."""
    return (
        len(key) >= _MIN_TYPO_CHARS and key.isalpha() and not found.is_identifier and found.kind not in _NEVER_MISSPELT
    )


def resolve_typo(found: FoundName, key: str, similar: Sequence[KnownName]) -> Resolution | None:
    """Return the only entity whose name differs from this one by a slip of the fingers, if there is just one."""
    slips = [known for known in similar if known.kind not in _NEVER_MISSPELT and _is_slip(key, known.key)]
    if len({known.entity for known in slips}) != 1 or not _of_fitting_kind(found.kind, slips):
        return None
    return Resolution(slips[0], "typo", round(1 - 1 / max(len(key), len(slips[0].key)), 2))


def _of_fitting_kind(kind: str, names: Sequence[KnownName]) -> list[KnownName]:
    """Return the spellings of the one entity that a name of this kind can mean.

    A name of a known kind means the entity of that kind, or else one whose kind is unknown. A name of unknown kind
    means the only entity that has a kind. If several have, it belongs to none of them.
    """
    untyped = [known for known in names if known.kind == OTHER]
    typed = [known for known in names if known.kind != OTHER and kind in (OTHER, known.kind)]
    is_ambiguous = len({known.entity for known in typed}) > 1 and kind == OTHER
    fitting = untyped if is_ambiguous or not typed else typed
    return [known for known in fitting if known.entity == fitting[0].entity]


def _is_slip(one: str, other: str) -> bool:
    """Return whether two keys differ by a doubled letter, two swapped ones, or one that a long word has lost.

    Another letter, or another ending, is more often another name: Martin and Marvin, or Christian and Christina.
    """
    shorter, longer = sorted((one, other), key=len)
    if len(shorter) < _MIN_TYPO_CHARS or one == other or not longer.isalpha():
        return False
    place = next((place for place, letter in enumerate(shorter) if letter != longer[place]), len(shorter))
    if len(shorter) == len(longer):
        swapped = shorter[:place] + shorter[place : place + 2][::-1] + shorter[place + 2 :]
        return swapped == longer and place + 2 < len(longer)
    if longer[:place] + longer[place + 1 :] != shorter:
        return False
    if _DOUBLED.sub(r"\1", shorter) == _DOUBLED.sub(r"\1", longer):
        return True
    return len(shorter) >= _MIN_DROPPED_LETTER_CHARS and place < len(shorter)
