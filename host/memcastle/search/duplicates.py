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
from memcastle.palace.backend import Backend
from memcastle.search.lexical import rarities

_SAMPLED, _ASKED, _POOL = 48, 16, 40
_SHORTEST, _LONGEST_EDITED = 12, 2_000


def similar_to(palace: Backend, drawer: Drawer, threshold: float) -> list[Similar]:
    """Current drawers, the most alike first."""
    ours, similar = _normalized(drawer.content), []
    texts = {each.content_hash: each.content for each in (drawer, *_likely(palace, drawer))}
    for hash, text in texts.items():
        is_exact, theirs = hash == drawer.content_hash, _normalized(text)
        is_same = is_exact or (bool(ours) and ours == theirs)
        if (similarity := 1.0 if is_same else _similarity(ours, theirs)) < threshold:
            continue
        kind: Literal["exact", "normalized", "near"] = "exact" if is_exact else "normalized" if is_same else "near"
        signals = {"same_hash": is_exact, "same_fingerprint": is_same, "similarity": similarity, "threshold": threshold}
        copies, _ = palace.drawers.copies(hash, Filter(), limits.RESULTS)
        for each in palace.drawers.many([copy.id for copy in copies if copy.id != drawer.id]):
            is_older = (each.created_at, each.id) < (drawer.created_at, drawer.id)
            since = max(each.created_at, drawer.created_at)
            similar.append(Similar(each.id, "older" if is_older else "newer", kind, similarity, signals, since))
    return sorted(similar, key=lambda each: -each.similarity)[: limits.RESULTS]


def _likely(palace: Backend, drawer: Drawer) -> list[Drawer]:
    longest = sorted({*words(drawer.content)}, key=lambda word: (-len(word), word))[:_SAMPLED]
    counts, total = palace.words.count(phrases := [Phrase(word) for word in longest])
    shared = sorted(each for each in zip(counts, phrases, strict=True) if each[0] > 1)[:_ASKED]
    if not shared:
        return []
    match = Match((), tuple(phrase for _, phrase in shared))
    return palace.words.search(match, rarities([count for count, _ in shared], total), Filter(), _POOL)


def _normalized(text: str) -> str:
    """Without case, punctuation and spacing. Accents count."""
    return " ".join(re.findall(r"[^\W_]+", fold(text).casefold()))


def _similarity(one: str, other: str) -> float:
    if min(len(one), len(other)) < _SHORTEST:
        return 0
    if max(len(one), len(other)) <= _LONGEST_EDITED:
        return round(OSA.normalized_similarity(one, other), 4)
    ours, theirs = (Counter(zip(text, text[1:], text[2:], strict=False)) for text in (one, other))
    return round((ours & theirs).total() / (ours | theirs).total(), 4)
