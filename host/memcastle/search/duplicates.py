"""Find a drawer's duplicates when they are asked for.

Exact copies share a hash, and near ones share its rarest words. Both are indexed already, so a mine
pays nothing for this, and it costs a few look-ups however large the palace is.
"""

import re
from collections import Counter
from typing import Literal

from rapidfuzz.distance import OSA

from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.links import Similar
from memcastle.model.queries import Filter, Match, Phrase
from memcastle.model.terms import fold, words
from memcastle.model.weights import rarities
from memcastle.palace.backend import Backend

_COUNTED_WORDS = 48  # So many of a drawer's longest words are counted in the index,
_SEARCHED_WORDS = 16  # the rarest of those are searched for,
_CANDIDATES = 40  # and so many of the drawers that are found are compared with it.
_MIN_NEAR_CHARS = 12  # A shorter text has no near duplicates.
_MAX_EDIT_DISTANCE_CHARS = 2_000  # Edit distance takes quadratic time, so longer texts are compared by trigrams.

_Kind = Literal["exact", "normalized", "near"]


def similar_to(palace: Backend, drawer: Drawer, threshold: float) -> list[Similar]:
    """Return the current drawers whose similarity to this one reaches the threshold, the most alike first."""
    normalized = _normalized(drawer.content)
    texts = {candidate.content_hash: candidate.content for candidate in (drawer, *_candidates(palace, drawer))}
    duplicates = []
    for content_hash, text in texts.items():
        kind: _Kind
        if content_hash == drawer.content_hash:
            kind, similarity = "exact", 1.0
        else:
            kind, similarity = _compare(normalized, _normalized(text))
        if similarity < threshold:
            continue
        signals = {
            "same_hash": kind == "exact",
            "same_fingerprint": kind != "near",
            "similarity": similarity,
            "threshold": threshold,
        }
        copies, _ = palace.drawers.copies(content_hash, Filter(), limits.RESULTS)
        for other in palace.drawers.many([copy.id for copy in copies if copy.id != drawer.id]):
            is_older = (other.created_at, other.id) < (drawer.created_at, drawer.id)
            since = max(other.created_at, drawer.created_at)
            duplicates.append(Similar(other.id, "older" if is_older else "newer", kind, similarity, signals, since))
    duplicates.sort(key=lambda duplicate: -duplicate.similarity)
    return duplicates[: limits.RESULTS]


def _candidates(palace: Backend, drawer: Drawer) -> list[Drawer]:
    """Return the drawers that share this one's rarest words. Long words are the likeliest to be rare."""
    longest_first = sorted(set(words(drawer.content)), key=lambda word: (-len(word), word))
    phrases = [Phrase(word) for word in longest_first[:_COUNTED_WORDS]]
    counts, total = palace.words.count(phrases)
    # A word that only one drawer has is in this one alone.
    shared = [(count, phrase) for count, phrase in zip(counts, phrases, strict=True) if count > 1]
    rarest = sorted(shared)[:_SEARCHED_WORDS]
    if not rarest:
        return []
    match = Match(required=(), optional=tuple(phrase for _, phrase in rarest))
    weights = rarities([count for count, _ in rarest], total)
    return palace.words.search(match, weights, Filter(), _CANDIDATES)


def _normalized(text: str) -> str:
    """Return a text without case, punctuation and spacing. Accents count."""
    return " ".join(re.findall(r"[^\W_]+", fold(text).casefold()))


def _compare(one: str, other: str) -> tuple[_Kind, float]:
    """Return in what way two normalized texts are alike, and how much, from 0 to 1."""
    if one and one == other:
        return "normalized", 1.0
    if min(len(one), len(other)) < _MIN_NEAR_CHARS:
        return "near", 0
    if max(len(one), len(other)) <= _MAX_EDIT_DISTANCE_CHARS:
        return "near", round(OSA.normalized_similarity(one, other), 4)
    in_one = _trigrams(one)
    in_other = _trigrams(other)
    jaccard = (in_one & in_other).total() / (in_one | in_other).total()
    return "near", round(jaccard, 4)


def _trigrams(text: str) -> Counter[tuple[str, str, str]]:
    return Counter(zip(text, text[1:], text[2:], strict=False))
