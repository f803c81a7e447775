"""Weigh claims against each other: which hold at a time, which conflict, and which have been corrected.

Nothing of this is stored, so the order in which drawers were read does not matter. These are pure rules.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from memcastle.model.claims import ENDING_KINDS, Claim, ClaimLink
from memcastle.model.extraction import SINGLE_VALUED
from memcastle.model.facts import FactLink, FactState
from memcastle.model.times import Micros, to_datetime

Triple = tuple[str, str, str]
Basis = Literal["assertion", "confidence", "source", "recency"]

_SHOWN_LINKS = 10  # Of each inferred kind.
_CONFIDENCE_MARGIN = 0.15  # A smaller lead in confidence decides nothing.
_ASSERTION_RANK = {"user": 2, "agent": 1, None: 0}


class Favourite(NamedTuple):
    """The most credible side of a conflict, and what decided that."""

    triple: Triple
    basis: Basis


class Ledger:
    """Some claims with their links, seen at one time.

    It must be given all claims of each subject and predicate that it is asked about, and those that they are linked to.
    """

    def __init__(self, claims: Iterable[Claim], links: Sequence[ClaimLink], at: Micros) -> None:
        self.claims = {claim.id: claim for claim in sorted(claims, key=lambda claim: (claim.valid_from, claim.id))}
        self._at = at
        self._by_triple: dict[Triple, list[Claim]] = defaultdict(list)
        self._by_drawer: dict[str | None, list[Claim]] = defaultdict(list)
        self._by_successor: dict[str | None, list[Claim]] = defaultdict(list)
        for claim in self.claims.values():
            self._by_triple[claim.triple].append(claim)
            self._by_drawer[claim.drawer].append(claim)
            self._by_successor[claim.drawer_successor].append(claim)

        self._links: dict[Triple, list[ClaimLink]] = defaultdict(list)
        self._vouched_at = {claim.id: claim.created_at for claim in self.claims.values() if claim.asserted_by}
        for link in links:
            if link.start and link.kind == "supersedes":  # To say that a claim holds instead is to vouch for it.
                self._vouched_at[link.start] = max(link.created_at, self._vouched_at.get(link.start, 0))
            for triple in {self.claims[id].triple for id in (link.start, link.end) if id in self.claims}:
                self._links[triple].append(link)

        self._holding: dict[Triple, list[Claim]] = defaultdict(list)
        self._holding_triples: dict[tuple[str, str], list[Triple]] = defaultdict(list)
        for claim in filter(self.holds, self.claims.values()):
            if not self._holding[claim.triple]:
                self._holding_triples[claim.subject.id, claim.predicate].append(claim.triple)
            self._holding[claim.triple].append(claim)

    def valid_to(self, claim: Claim) -> Micros | None:
        """Return when a claim ended, by a correction or by itself."""
        correction = self.correction(claim)
        return claim.valid_to if correction is None else _end_by(correction, claim)

    def holds(self, claim: Claim) -> bool:
        """Return whether a claim is valid at the ledger's time."""
        end = self.valid_to(claim)
        return claim.valid_from <= self._at and (end is None or self._at < end)

    def state(self, claim: Claim) -> FactState:
        """Return where a claim stands at the ledger's time."""
        if self.holds(claim):
            return "conflicting" if self.rivals(claim) else "current"
        if self._at < claim.valid_from and self.valid_to(claim) != claim.valid_from:
            return "future"
        correction = self.correction(claim)
        if correction:
            return "superseded" if correction.kind == "supersedes" else "invalidated"
        return "superseded" if self._successor(claim) else "historical"

    def correction(self, claim: Claim) -> ClaimLink | None:
        """Return the link that ends a claim earliest, if any ends it before it would have ended anyway."""
        endings = [link for link in self._links.get(claim.triple, ()) if link.kind in ENDING_KINDS]
        corrections = [link for link in endings if self._corrects(link, claim)]
        earliest = min(corrections, key=lambda link: _end_by(link, claim), default=None)
        if earliest and (claim.valid_to is None or _end_by(earliest, claim) <= claim.valid_to):
            return earliest
        return None

    def equals(self, claim: Claim) -> list[Claim]:
        """Return, earliest first, the claims that say the same and hold at the ledger's time."""
        return self._holding.get(claim.triple, [])

    def rivals(self, claim: Claim) -> list[Claim]:
        """Return the earliest claim of each statement that holds, and that contradicts a claim which holds too."""
        if not self.holds(claim):
            return []
        conflicts: dict[Triple, bool] = {}
        if claim.predicate in SINGLE_VALUED:
            conflicts = dict.fromkeys(self._holding_triples[claim.subject.id, claim.predicate], True)
        # The last word that somebody has said about two statements counts.
        for link in self._links.get(claim.triple, ()):
            if link.kind not in ENDING_KINDS:
                for id in (link.start, link.end):
                    if id in self.claims:
                        conflicts[self.claims[id].triple] = link.kind == "contradicts"
        triples = [triple for triple, is_conflict in conflicts.items() if is_conflict and triple != claim.triple]
        return [self._holding[triple][0] for triple in triples if self._holding.get(triple)]

    def favourite(self, claim: Claim, source_rank: Callable[[Claim], int]) -> Favourite:
        """Return the most credible side of a claim's conflict.

        An assertion beats an extraction, and the user's beats an agent's. Then count a clear lead in confidence, the
        authority of the source, and the later start.
        """
        contenders = [equal for side in (claim, *self.rivals(claim)) for equal in self.equals(side)]
        tests: list[tuple[Basis, Callable[[Claim], float], float]] = [
            ("assertion", lambda contender: _ASSERTION_RANK[contender.asserted_by], 0),
            ("confidence", lambda contender: contender.confidence, _CONFIDENCE_MARGIN),
            ("source", source_rank, 0),
        ]
        for basis, merit, margin in tests:
            best = max(map(merit, contenders))
            contenders = [contender for contender in contenders if merit(contender) >= best - margin]
            if len({contender.triple for contender in contenders}) == 1:
                return Favourite(contenders[0].triple, basis)
        latest = max(contenders, key=lambda contender: (contender.valid_from, contender.id))
        return Favourite(latest.triple, "recency")

    def links_of(self, claim: Claim) -> list[FactLink]:
        """Return a claim's links: those that somebody made, and then those that follow from the claims."""
        links = []
        correction = self.correction(claim)
        for link in self._links.get(claim.triple, ()):
            if claim.id in (link.start, link.end):
                links.append(_explicit(link))
            elif link == correction:  # It was made for a claim that says the same.
                links.append(_explicit(link._replace(end=claim.id)))
        linked = {id for link in links for id in (link.start, link.end)}

        successor = self._successor(claim)
        if successor:
            links.append(_inferred(successor, "supersedes", claim, "its drawer was replaced"))
        for earlier in self._by_successor.get(claim.drawer or "", ()):
            if self._successor(earlier) == claim:
                links.append(_inferred(claim, "supersedes", earlier, "its drawer was replaced"))
        for rival in self.rivals(claim)[:_SHOWN_LINKS]:
            if rival.id not in linked:
                links.append(_inferred(claim, "contradicts", rival, "both hold at once"))
        if self.holds(claim):
            others = [equal for equal in self.equals(claim)[: _SHOWN_LINKS + 1] if equal.id != claim.id]
            links += [_inferred(other, "confirms", claim, "it says the same") for other in others[:_SHOWN_LINKS]]
        return links

    def history(self, claim: Claim, limit: int) -> list[Claim]:
        """Return, earliest first, a claim and up to `limit` in all of those that bear on it, or on one of those.

        These say the same, or are linked to it, or give another object where there can be only one.
        """
        reached = [claim]
        for here in reached:  # It grows as it is walked.
            ids = [id for link in self.links_of(here) for id in (link.start, link.end)]
            others = [self.claims[id] for id in ids if id in self.claims]
            if here.predicate in SINGLE_VALUED:
                others += [claims[0] for triple, claims in self._by_triple.items() if triple[:2] == here.triple[:2]]
            for other in [*others, *self._by_triple[here.triple][:_SHOWN_LINKS]]:
                if len(reached) < limit and other not in reached:
                    reached.append(other)
        return sorted(reached, key=lambda claim: (claim.valid_from, claim.id))

    def _successor(self, claim: Claim) -> Claim | None:
        """Return what the replacement of a claim's drawer says of the same subject and predicate."""
        later = self._by_drawer.get(claim.drawer_successor or "", [])
        alike = [other for other in later if other.triple[:2] == claim.triple[:2]]
        same = [other for other in alike if other.triple == claim.triple]
        return next(iter(same or alike), None)

    def _corrects(self, link: ClaimLink, claim: Claim) -> bool:
        """Return whether a link that ends some claim ends this one.

        A correction is about a statement, whichever drawers make it. Otherwise mining one more would undo it.
        """
        target = self.claims.get(link.end)
        if target is None or target.triple != claim.triple or link.start == claim.id:
            return False
        if claim.id == target.id:
            return True
        ends_at = _end_by(link, target)
        was_never_true = ends_at == target.valid_from
        if claim.id in self._vouched_at:
            is_new_word = self._vouched_at[claim.id] > link.created_at
            return not is_new_word and (claim.valid_from < ends_at or was_never_true)
        # Only a text that was written after the correction can say that it has become true again.
        return was_never_true or claim.valid_from <= max(ends_at, link.created_at)


def _end_by(link: ClaimLink, claim: Claim) -> Micros:
    return claim.valid_from if link.ends_at is None else max(claim.valid_from, link.ends_at)


def _explicit(link: ClaimLink) -> FactLink:
    return FactLink(
        link.start, link.kind, link.end, "explicit", link.reason, to_datetime(link.created_at), link.made_by
    )


def _inferred(start: Claim, kind: Literal["confirms", "contradicts", "supersedes"], end: Claim, why: str) -> FactLink:
    return FactLink(start.id, kind, end.id, "inferred", why, at=None)
