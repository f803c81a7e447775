"""Check what a person or an agent says about facts, and turn it into changes for the backend."""

from dataclasses import replace
from datetime import datetime

from memcastle.graph.lifecycle import Ledger
from memcastle.model import times
from memcastle.model.claims import Assertion, Claim, ClaimChange, ClaimLink, NamedEntity
from memcastle.model.cleaning import Cleaner
from memcastle.model.entities import EntityRef
from memcastle.model.errors import Conflict, invalid
from memcastle.model.extraction import OTHER
from memcastle.model.facts import FactLinkKind
from memcastle.model.ids import new_id, short_id
from memcastle.model.names import is_uuid
from memcastle.model.resolution import name_key
from memcastle.services.context import Context
from memcastle.services.graph import references
from memcastle.services.graph.weighing import load_ledger, read_time
from memcastle.services.writers import actor_of, read_line

When = datetime | str | None

LINK_KINDS: tuple[FactLinkKind, ...] = ("confirms", "contradicts", "refines")
"""The links that leave both facts standing."""

_OBJECT_KINDS = {"located_in": "place"}  # What a predicate says for certain of its object.


class ChangeMaker:
    """Makes the changes of one writer, and stores nothing. `agent` is `None` for the user."""

    def __init__(self, context: Context, agent: str | None, project: str | None) -> None:
        self._context = context
        self._graph = references.graph_of(context.writable_palace())
        self._agent = agent
        self._project = project
        self._now = times.now()

    def add(
        self,
        subject: str,
        predicate: str,
        object: str,
        *,
        subject_kind: str | None = None,
        object_kind: str | None = None,
        confidence: float = 1.0,
        valid_from: When = None,
        valid_to: When = None,
    ) -> ClaimChange:
        """Return the change that asserts a fact. Its ends are entities' ids or names, which need not be known."""
        predicate = references.read_term(self._context, predicate, "predicate")
        start = self._time(valid_from, "from")
        end = None if valid_to is None else read_time(valid_to, "until")
        if end is not None and end <= start:
            raise invalid("the fact would end before it begins", "Say from when it was true. That is now by default.")
        ends = (self._entity(subject, subject_kind), self._entity(object, object_kind, _OBJECT_KINDS.get(predicate)))
        return ClaimChange(replace(self._assertion(ends[0], predicate, ends[1], confidence, start), valid_to=end))

    def supersede(
        self,
        reference: str,
        *,
        by: str | None = None,
        subject: str | None = None,
        predicate: str | None = None,
        object: str | None = None,
        confidence: float = 1.0,
        at: When = None,
        reason: str | None = None,
    ) -> ClaimChange:
        """Return the change that ends a fact, either `by` another or with a new one that differs in the given parts."""
        if (by is None) == (subject is None and predicate is None and object is None):
            raise invalid("a fact is superseded either by another fact or by a new object", "Give one of the two.")
        old = references.find_claim(self._graph, reference)
        if by is not None:
            return self._supersede_by(old, references.find_claim(self._graph, by), at, reason)
        new = self.add(
            old.subject.id if subject is None else subject,
            old.predicate if predicate is None else predicate,
            old.object.id if object is None else object,
            confidence=confidence,
            valid_from=at,
        ).assertion
        assert new is not None
        old_subject, old_object = _ends(old)  # What stays keeps its spelling.
        new = replace(
            new,
            subject=old_subject if subject is None else new.subject,
            object=old_object if object is None else new.object,
        )
        return ClaimChange(replace(new, project=old.project), self._ending(old, "supersedes", new.valid_from, reason))

    def _supersede_by(self, old: Claim, new: Claim, at: When, reason: str | None) -> ClaimChange:
        if new.triple == old.triple:
            raise invalid("both facts say the same", "Name the fact that holds instead.")
        ledger = self._ledger(new)
        began = _first_start(ledger, new)
        if began <= old.valid_from < new.valid_from:  # It held before the old one, and has come to hold again.
            began = new.valid_from
        ends_at = began if at is None else read_time(at, "at")
        _check_outlasts(ledger, new, max(ends_at, old.valid_from))
        link = self._ending(old, "supersedes", ends_at, reason)
        if ends_at >= began:
            return ClaimChange(link=link._replace(start=new.id))
        # It was true before any drawer said so, which is the writer's own word.
        subject, object = _ends(new)
        earlier = self._assertion(subject, new.predicate, object, 1.0, ends_at)
        return ClaimChange(replace(earlier, project=new.project, valid_to=new.valid_to), link)

    def invalidate(
        self, reference: str, *, at: When = None, never_true: bool = False, reason: str | None = None
    ) -> ClaimChange:
        """Return the change that ends a fact without a successor."""
        if never_true and at is not None:
            raise invalid("a fact that never was true has no time at which it ended", "Give one of the two.")
        old = references.find_claim(self._graph, reference)
        ends_at = _first_start(self._ledger(old), old) if never_true else self._time(at, "at")
        return ClaimChange(link=self._ending(old, "invalidates", ends_at, reason))

    def link(self, reference: str, kind: str, other: str, *, reason: str | None = None) -> ClaimChange:
        """Return the change that says that one fact confirms, contradicts or refines another."""
        known_kind = next((known for known in LINK_KINDS if known == kind.strip().lower()), None)
        if known_kind is None:
            raise invalid(f"{kind[:40]!r} is not a kind of link between facts", f"Give: {', '.join(LINK_KINDS)}.")
        start, end = (references.find_claim(self._graph, id) for id in (reference, other))
        if start.id == end.id or (start.triple == end.triple and known_kind != "confirms"):
            raise invalid("both facts say the same", "Name two different facts.")
        return ClaimChange(link=self._link(known_kind, end, reason)._replace(start=start.id))

    def _ending(self, old: Claim, kind: FactLinkKind, ends_at: times.Micros, reason: str | None) -> ClaimLink:
        """Return the link that ends a claim, or raise if a correction has ended it as early already."""
        ledger = self._ledger(old)
        ended_at = ledger.valid_to(old)
        if ledger.correction(old) and ended_at is not None and ended_at <= max(ends_at, old.valid_from):
            raise Conflict(
                "graph::fact_not_current",
                f"the fact {short_id(old.id)} has been corrected already",
                "Its history shows how. If it holds after all, add it anew.",
            )
        return self._link(kind, old, reason)._replace(ends_at=ends_at)

    def _link(self, kind: FactLinkKind, end: Claim, reason: str | None) -> ClaimLink:
        clean = Cleaner(self._context.config.settings.mining.redact)
        return ClaimLink(None, kind, end.id, self._now, actor_of(self._agent), read_line(clean, reason or "", "reason"))

    def _assertion(
        self, subject: NamedEntity, predicate: str, object: NamedEntity, confidence: float, start: times.Micros
    ) -> Assertion:
        if not 0 <= confidence <= 1:
            raise invalid("the confidence is not from 0 to 1", "Give a number such as 0.8.")
        if (subject.id or name_key(subject.name)) == (object.id or name_key(object.name)):
            raise invalid("the subject and the object are the same", "Name two different entities.")
        return Assertion(
            id=new_id(),
            subject=subject,
            predicate=predicate,
            object=object,
            confidence=confidence,
            valid_from=start,
            valid_to=None,
            project=self._project,
            asserted_by=actor_of(self._agent),
            agent=self._agent,
        )

    def _entity(self, reference: str, given_kind: str | None, implied_kind: str | None = None) -> NamedEntity:
        """Return the entity that an end of a new fact means, or the name and kind of one that is to be created."""
        name = references.read_name(self._context, reference)
        if is_uuid(name):
            return _known(references.find_entity(self._graph, name))
        kind = references.read_term(self._context, given_kind, "kind") if given_kind else implied_kind
        meant = references.entities_meant(self._graph, name)
        of_kind = [entity for entity in meant if entity.kind == kind]
        entity = references.only_entity(name, of_kind or ([] if given_kind else meant))
        if any(other.hidden for other in meant):
            help = f"Run `memcastle entity unhide {meant[0].short_id}` first."
            raise Conflict("graph::entity_hidden", f"the entity {meant[0].name!r} is hidden", help)
        if entity is None:
            return NamedEntity(name, kind or OTHER)
        alike = [spelling for spelling in (entity.name, *entity.aliases) if name_key(spelling) == name_key(name)]
        spelling = name if name in alike else next(iter(alike), entity.name)
        return NamedEntity(spelling, entity.kind, entity.id)

    def _time(self, when: When, what: str) -> times.Micros:
        return self._now if when is None else read_time(when, what)

    def _ledger(self, claim: Claim) -> Ledger:
        return load_ledger(self._graph, [claim], self._now)


def _known(entity: EntityRef) -> NamedEntity:
    return NamedEntity(entity.name, entity.kind, entity.id)


def _ends(claim: Claim) -> tuple[NamedEntity, NamedEntity]:
    """Return a claim's subject and object, as it spells them."""
    subject, object = claim.spellings
    return _known(claim.subject)._replace(name=subject), _known(claim.object)._replace(name=object)


def _check_outlasts(ledger: Ledger, successor: Claim, changed_at: times.Micros) -> None:
    """Raise if a claim has ended by the time at which it is to take another's place."""
    correction = ledger.correction(successor)
    is_named = correction is not None and correction.end == successor.id
    # A correction that named another claim to the same effect yields to the writer's word for this one.
    ended_at = ledger.valid_to(successor) if is_named else successor.valid_to
    if ended_at is not None and ended_at <= max(changed_at, successor.valid_from):
        raise Conflict(
            "graph::fact_not_current",
            f"the fact {short_id(successor.id)} no longer held by then, or never did",
            "Supersede with its object instead, and say from when that holds.",
        )


def _first_start(ledger: Ledger, claim: Claim) -> times.Micros:
    """Return since when a claim's statement has held, by any drawer's word."""
    return ledger.equals(claim)[0].valid_from if ledger.holds(claim) else claim.valid_from
