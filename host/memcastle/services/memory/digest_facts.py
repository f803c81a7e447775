"""Gather the facts and the open conflicts of a digest. Every agent's start runs this, so each query is bounded."""

from collections.abc import Iterable
from itertools import islice

from memcastle.graph.lifecycle import Ledger, Triple
from memcastle.model import times
from memcastle.model.authors import OWN_SOURCES, author_of, label_of_writer
from memcastle.model.claims import Claim, ClaimQuery
from memcastle.model.digest import DigestItem, FactConflict
from memcastle.model.drawers import Drawer
from memcastle.model.extraction import SINGLE_VALUED
from memcastle.model.ids import short_id
from memcastle.model.text import one_line
from memcastle.model.turns import has_tool_output
from memcastle.palace.backend import Backend
from memcastle.palace.optional import GRAPH
from memcastle.services.graph.weighing import load_ledger

_FACTS = 20
_CONFLICTS = 10
_SIDES = 4
_NEWEST_CLAIMS = 200
_DISPUTABLE_CLAIMS = 1_000
_WITNESSES = 5  # Of the claims that say the same, so many are tried for one that may be quoted.
_NAME_CHARS = 60


def facts_and_conflicts(
    palace: Backend, project: str | None, everyone: bool
) -> tuple[list[DigestItem], list[FactConflict]]:
    """Return a project's current facts, the asserted ones first, and its open conflicts."""
    graph = GRAPH.find(palace)
    if graph is None:
        return [], []
    query = ClaimQuery(project=project, sources=() if everyone else tuple(OWN_SOURCES), is_open=True)
    newest = graph.claims.matching(query, _NEWEST_CLAIMS)
    if len(newest) == _NEWEST_CLAIMS:  # However many facts are newer, they must not hide a conflict.
        newest += graph.claims.matching(query._replace(predicates=SINGLE_VALUED), _DISPUTABLE_CLAIMS)
        newest += graph.claims.matching(query._replace(is_contradicted=True), _DISPUTABLE_CLAIMS)
    claims = [claim for claim in newest if project or claim.project is None]
    ledger = load_ledger(graph, claims, times.now())
    quoter = _Quoter(palace, ledger, claims, everyone)

    statements: dict[Triple, Claim] = {}
    for claim in filter(ledger.holds, claims):
        statements.setdefault(claim.triple, claim)
    undisputed = (quoter.quote(claim) for claim in statements.values() if not ledger.rivals(claim))
    return list(islice(filter(None, undisputed), _FACTS)), _conflicts(ledger, quoter, statements.values())


class _Quoter:
    """Puts a statement in the words of somebody who may be quoted."""

    def __init__(self, palace: Backend, ledger: Ledger, claims: Iterable[Claim], everyone: bool) -> None:
        self._palace = palace
        self._ledger = ledger
        self._in_scope = {claim.id for claim in claims}
        self._everyone = everyone

    def quote(self, claim: Claim) -> DigestItem | None:
        """Return the entry for a claim or for one that says the same, unless only strangers say so."""
        equals = self._ledger.equals(claim)
        witnesses = sorted(equals, key=lambda equal: (equal.id not in self._in_scope, not equal.asserted_by))
        for witness in witnesses[:_WITNESSES]:
            if witness.drawer is None:
                return _item(witness, label_of_writer(witness.agent))
            for drawer in self._palace.drawers.many([witness.drawer]):
                if self._everyone or _is_wholly_own(drawer):
                    author = author_of(drawer).label
                    return _item(witness, author if witness.asserted_by else f"extracted from {author}")
        return None


def _conflicts(ledger: Ledger, quoter: _Quoter, claims: Iterable[Claim]) -> list[FactConflict]:
    """Return each conflict once, if one of its sides may be quoted."""
    conflicts: list[FactConflict] = []
    seen: set[Triple] = set()
    for claim in claims:
        rivals = [] if claim.triple in seen else ledger.rivals(claim)
        item = quoter.quote(claim) if rivals else None
        if item is None:
            continue
        seen.update(rival.triple for rival in rivals)
        others = [quoter.quote(rival) or _unquoted(rival) for rival in rivals[: _SIDES - 1]]
        conflicts.append(FactConflict([item, *others]))
        if len(conflicts) == _CONFLICTS:
            break
    return conflicts


def _is_wholly_own(drawer: Drawer) -> bool:
    """Return whether the user and their agents wrote all of a drawer.

    Any but the first drawer of an exchange may lie within a tool's output, with no heading to show it.
    """
    origin = drawer.source.origin
    continues_exchange = drawer.source.kind == "transcript" and origin is not None and origin.chunk > 0
    return author_of(drawer).is_own and not continues_exchange and not has_tool_output([drawer])


def _item(claim: Claim, author: str) -> DigestItem:
    # An entity's own name is its most frequent spelling, which strangers can choose.
    subject, object = (one_line(spelling, _NAME_CHARS) for spelling in claim.spellings)
    text = f"{subject} {claim.predicate} {object}"
    return DigestItem(short_id(claim.id), text, author, times.to_datetime(claim.valid_from), claim.project)


def _unquoted(claim: Claim) -> DigestItem:
    return DigestItem(short_id(claim.id), "[not quoted]", "somebody else", times.to_datetime(claim.valid_from), None)
