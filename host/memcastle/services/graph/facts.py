"""`castle.graph.facts`: list facts at any time, assert them, and correct them."""

from collections.abc import Sequence

from memcastle.graph.lifecycle import Ledger
from memcastle.model import limits, times
from memcastle.model.claims import Assertion, Claim, ClaimChange, ClaimQuery
from memcastle.model.events import Observer
from memcastle.model.facts import Fact
from memcastle.model.names import check_name, project_named
from memcastle.model.paging import PagedList, offset_of, page_at
from memcastle.model.queries import Filter
from memcastle.palace.graph_part import KnowledgeGraph
from memcastle.palace.optional import SCRUBBING
from memcastle.search import filters
from memcastle.services.context import Context, read_limit
from memcastle.services.graph.asserting import ChangeMaker, When
from memcastle.services.graph.references import find_claim, find_entity, graph_of, read_term
from memcastle.services.graph.weighing import as_facts, load_ledger, one_for_each_statement, read_time
from memcastle.services.writers import acting_agent

_DEFAULT_LIMIT = 50
_HISTORY_STEPS = 20


class Facts:
    """What is known about entities, and when it was true.

    A `reference` is a fact's id or short id. A time is a `datetime`, or a date such as `2026-03`, which stands for its
    first instant in UTC. `agent` names the agent that acts. Without it the user does, except over MCP.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def list(
        self,
        entity: str | None = None,
        *,
        project: str | None = None,
        predicate: str | None = None,
        as_of: When = None,
        include_historical: bool = False,
        conflicts: bool = False,
        limit: int = _DEFAULT_LIMIT,
        cursor: str | None = None,
    ) -> PagedList[Fact]:
        """Return a page of the facts that hold now or `as_of` a time, with `entity` at either end if it is given.

        Facts that say the same are listed once. Conflicts come first, then what was asserted, then the newest.
        `conflicts` lists only those, and `include_historical` adds the facts that do not hold at that time.
        """
        graph = graph_of(self._context.readable_palace())
        limit = read_limit(limit, _DEFAULT_LIMIT)
        offset = offset_of(cursor)
        query = ClaimQuery(
            entities=() if entity is None else (find_entity(graph, entity).id,),
            predicates=(read_term(self._context, predicate, "predicate"),) if predicate else (),
            project=filters.checked(Filter(project=project)).project,
            is_open=as_of is None and not include_historical,
        )
        claims = graph.claims.matching(query, limits.FACTS_WEIGHED)
        ledger = load_ledger(graph, claims, read_time(as_of, "as-of"))
        if conflicts:
            claims = [claim for claim in claims if ledger.rivals(claim)]
        elif not include_historical:
            claims = [claim for claim in claims if ledger.holds(claim)]
        listed = in_order_of_interest(ledger, one_for_each_statement(ledger, claims))
        page = page_at(listed[offset : offset + limit + 1], offset, limit)
        return PagedList(as_facts(self._context, ledger, page), page.next_cursor)

    def get(self, reference: str) -> Fact:
        """Return a fact as it stands now."""
        graph = graph_of(self._context.readable_palace())
        claim = find_claim(graph, reference)
        return as_facts(self._context, load_ledger(graph, [claim], times.now()), [claim])[0]

    def rivals(self, reference: str, *, as_of: When = None) -> Sequence[Fact]:
        """Return the other sides of a fact's conflict, now or `as_of` a time, whichever projects they are of."""
        graph = graph_of(self._context.readable_palace())
        claim = find_claim(graph, reference)
        ledger = load_ledger(graph, [claim], read_time(as_of, "as-of"))
        return as_facts(self._context, ledger, ledger.rivals(claim)[: limits.RESULTS])

    def history(self, reference: str, *, as_of: When = None) -> Sequence[Fact]:
        """Return a fact and all that its links lead to, earliest first. `as_of` leaves out those that began later."""
        graph = graph_of(self._context.readable_palace())
        claim = find_claim(graph, reference)
        at = read_time(as_of, "as-of")
        ledger = load_ledger(graph, [claim], at, _HISTORY_STEPS)
        reached = [claim for claim in ledger.history(claim, limits.RESULTS) if as_of is None or claim.valid_from <= at]
        return as_facts(self._context, ledger, reached)

    def add(
        self,
        subject: str,
        predicate: str,
        object: str,
        *,
        valid_from: When = None,
        valid_to: When = None,
        confidence: float = 1.0,
        subject_kind: str | None = None,
        object_kind: str | None = None,
        project: str | None = None,
        agent: str | None = None,
    ) -> Fact:
        """Assert a fact, which holds from now unless `valid_from` is given. `project` is this castle's by default.

        `subject` and `object` are entities' ids or names. An unknown name makes a new entity, of the given kind. The
        predicate is any word or two. What the same writer has asserted already is not stored twice.
        """
        change = self._maker(agent, project).add(
            subject,
            predicate,
            object,
            subject_kind=subject_kind,
            object_kind=object_kind,
            confidence=confidence,
            valid_from=valid_from,
            valid_to=valid_to,
        )
        assert change.assertion is not None
        repeated = _repeated_claim(graph_of(self._context.palace), change.assertion)
        return self.get(repeated.id) if repeated else self._apply(change)

    def supersede(
        self,
        reference: str,
        object: str | None = None,
        *,
        by: str | None = None,
        at: When = None,
        reason: str | None = None,
        agent: str | None = None,
    ) -> Fact:
        """Correct a fact, either with a new `object` or `by` another fact, and return the one that holds instead.

        The old one ends `at` that time, which by default is now for a new object, and the other fact's start for `by`.
        It keeps its evidence. Every drawer's fact that says the same ends with it.
        """
        change = self._maker(agent).supersede(reference, by=by, object=object, at=at, reason=reason)
        stored = self._apply(change)
        return stored if change.assertion or by is None else self.get(by)

    def invalidate(
        self,
        reference: str,
        *,
        at: When = None,
        never_true: bool = False,
        reason: str | None = None,
        agent: str | None = None,
    ) -> Fact:
        """End a fact now or `at` a time, and return it. With `never_true` it holds at no time."""
        return self._apply(self._maker(agent).invalidate(reference, at=at, never_true=never_true, reason=reason))

    def link(
        self, reference: str, kind: str, other: str, *, reason: str | None = None, agent: str | None = None
    ) -> Fact:
        """Say that a fact `confirms`, `contradicts` or `refines` another, and return it.

        `contradicts` opens a conflict, and either of the others settles one by letting both facts stand.
        """
        self._apply(self._maker(agent).link(reference, kind, other, reason=reason))
        return self.get(reference)

    def forget(self, reference: str, *, observer: Observer | None = None) -> Fact:
        """Erase a fact for good, with the names that nothing else has, and return what it was. Its drawer stays."""
        palace = self._context.writable_palace()
        fact = self.get(reference)
        graph_of(palace).claims.erase(fact.id)
        scrubbing = SCRUBBING.find(palace)
        if scrubbing:
            scrubbing.finish(observer or Observer())
        else:
            palace.erasure.scrub()
        return fact

    def _maker(self, agent: str | None, project: str | None = None) -> ChangeMaker:
        context = self._context
        project = check_name(project_named(project), "project") if project else context.project
        return ChangeMaker(context, acting_agent(context, agent), project)

    def _apply(self, change: ClaimChange) -> Fact:
        (id,), _ = graph_of(self._context.palace).claims.change([change], [])
        return self.get(id)


def in_order_of_interest(ledger: Ledger, claims: Sequence[Claim]) -> list[Claim]:
    """Return claims with the conflicts first, side by side, then the asserted ones, and within each the newest."""

    def key(claim: Claim) -> tuple[object, ...]:
        if ledger.rivals(claim):
            return 0, claim.subject.name, claim.subject.id, -claim.valid_from, claim.id
        is_asserted = any(equal.asserted_by for equal in ledger.equals(claim))
        return 1, not ledger.holds(claim), not is_asserted, -claim.valid_from, claim.id

    return sorted(claims, key=key)


def _repeated_claim(graph: KnowledgeGraph, assertion: Assertion) -> Claim | None:
    """Return the claim in which the same writer has said the same, for all the time that an assertion covers.

    If a rival has begun since then, the assertion is news: she has moved back.
    """
    if assertion.subject.id is None:
        return None
    query = ClaimQuery(subjects=(assertion.subject.id,), predicates=(assertion.predicate,))
    claims = graph.claims.matching(query, limits.FACTS_WEIGHED)
    ledger = load_ledger(graph, claims, assertion.valid_from)
    wanted = (assertion.object.id, assertion.asserted_by, assertion.agent, assertion.confidence, assertion.project)
    for claim in filter(ledger.holds, claims):
        is_same = (claim.object.id, claim.asserted_by, claim.agent, claim.confidence, claim.project) == wanted
        is_overtaken = any(rival.valid_from > claim.valid_from for rival in ledger.rivals(claim))
        if is_same and not is_overtaken and ledger.valid_to(claim) == assertion.valid_to:
            return claim
    return None
