"""Load claims with all that bears on them, and turn them into facts."""

from collections.abc import Sequence
from datetime import datetime

from memcastle.graph.lifecycle import Ledger
from memcastle.model import limits, times
from memcastle.model.authors import author_of, label_of_writer
from memcastle.model.claims import Claim, ClaimLink, ClaimQuery
from memcastle.model.drawers import Drawer
from memcastle.model.facts import Evidence, Fact, Lifecycle
from memcastle.model.ids import short_id
from memcastle.model.text import one_line
from memcastle.palace.graph_part import KnowledgeGraph
from memcastle.services.context import Context

_QUOTE_CHARS = 240
_LINK_STEPS = 2  # From a claim to those that it is linked to, and on to what has ended those.
_WEIGHED_EQUALS = 50  # The claims of each side of a conflict whose sources are looked at.


def read_time(when: datetime | str | None, what: str) -> times.Micros:
    """Return the instant of a time or of a typed date, and the present one for `None`."""
    if when is None:
        return times.now()
    return times.parse_instant(when, what) if isinstance(when, str) else times.to_micros(when)


def load_ledger(graph: KnowledgeGraph, claims: Sequence[Claim], at: times.Micros, steps: int = _LINK_STEPS) -> Ledger:
    """Return a ledger of some claims, the others of their subjects and predicates, and those so many links away."""
    loaded: dict[str, Claim] = {}
    links: dict[ClaimLink, None] = {}
    for _ in range(steps + 1):
        if not claims:
            break
        subjects = tuple({claim.subject.id for claim in claims})
        predicates = tuple({claim.predicate for claim in claims})
        related = graph.claims.matching(ClaimQuery(subjects=subjects, predicates=predicates), limits.FACTS_WEIGHED)
        new = {claim.id: claim for claim in [*claims, *related] if claim.id not in loaded}
        loaded |= new
        links |= dict.fromkeys(graph.claims.links(list(new)))
        missing = tuple({id for link in links for id in (link.start, link.end) if id and id not in loaded})
        claims = graph.claims.matching(ClaimQuery(ids=missing), len(missing)) if missing else []
    return Ledger(loaded.values(), sorted(links, key=lambda link: link.created_at), at)


def one_for_each_statement(ledger: Ledger, claims: Sequence[Claim]) -> list[Claim]:
    """Return the earliest of each group of claims that say the same, are in the same state and have the same end."""
    earliest: dict[tuple[object, ...], Claim] = {}
    for claim in sorted(claims, key=lambda claim: (claim.valid_from, claim.id)):
        group = (claim.triple,) if ledger.holds(claim) else (claim.triple, ledger.state(claim), ledger.valid_to(claim))
        earliest.setdefault(group, claim)
    return list(earliest.values())


def as_facts(context: Context, ledger: Ledger, claims: Sequence[Claim]) -> list[Fact]:
    """Return claims of a ledger as facts, with their evidence."""
    preferences = context.config.preferences
    contenders = [
        equal
        for claim in claims
        if preferences.is_set and ledger.rivals(claim)
        for side in (claim, *ledger.rivals(claim))
        for equal in ledger.equals(side)[:_WEIGHED_EQUALS]
    ]
    ids = {claim.drawer for claim in [*claims, *contenders] if claim.drawer}
    drawers = {drawer.id: drawer for drawer in context.palace.drawers.many(list(ids))}

    def source_rank(claim: Claim) -> int:
        if claim.drawer is None or not preferences.is_set:
            return 0
        # A claim beyond those that are weighed cannot tip the conflict.
        return preferences.of(drawers[claim.drawer]).rank if claim.drawer in drawers else -1

    facts = []
    for claim in claims:
        favourite = ledger.favourite(claim, source_rank) if ledger.rivals(claim) else None
        lifecycle = Lifecycle(
            state=ledger.state(claim),
            links=ledger.links_of(claim),
            confirmations=len(ledger.equals(claim)) - 1 if ledger.holds(claim) else 0,
            preferred=favourite.triple == claim.triple if favourite else None,
            basis=favourite.basis if favourite else None,
        )
        facts.append(_fact(claim, ledger.valid_to(claim), lifecycle, drawers.get(claim.drawer or "")))
    return facts


def _fact(claim: Claim, valid_to: times.Micros | None, lifecycle: Lifecycle, drawer: Drawer | None) -> Fact:
    return Fact(
        id=claim.id,
        short_id=short_id(claim.id),
        subject=claim.subject,
        predicate=claim.predicate,
        object=claim.object,
        confidence=claim.confidence,
        valid_from=times.to_datetime(claim.valid_from),
        valid_to=times.to_optional_datetime(valid_to),
        project=claim.project,
        author=author_of(drawer).label if drawer else label_of_writer(claim.agent),
        asserted_by=claim.asserted_by,
        extractor=claim.extractor,
        job_id=claim.job_id,
        created_at=times.to_datetime(claim.created_at),
        evidence=_evidence(claim, drawer) if drawer else None,
        lifecycle=lifecycle,
    )


def _evidence(claim: Claim, drawer: Drawer) -> Evidence:
    words = drawer.content[slice(*claim.span)] if claim.span else drawer.preview(_QUOTE_CHARS + 1)
    origin = drawer.source.origin
    source = origin.source if origin else None
    return Evidence(drawer.id, drawer.short_id, one_line(words, _QUOTE_CHARS), source, drawer.source.uri)
