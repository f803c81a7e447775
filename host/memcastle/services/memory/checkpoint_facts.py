"""The `fact` of a checkpoint's item: its keys, and the change to the graph that it asks for."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from memcastle.config.fields import AnyCase
from memcastle.model.authors import UNNAMED_AGENT
from memcastle.model.claims import Claim, ClaimChange, ClaimLink
from memcastle.model.drawers import NewDrawer
from memcastle.model.errors import invalid
from memcastle.services.context import Context
from memcastle.services.graph.asserting import ChangeMaker
from memcastle.services.graph.references import entities_meant, find_claim, graph_of, read_term
from memcastle.services.graph.weighing import read_time

FACT_SHAPE = (
    'A fact is {"op": "add", "subject": "Ada", "predicate": "located_in", "object": "Paris"}. '
    "The ops supersede, invalidate and link take a fact's id as `relationship_id`."
)

_NEEDS = {
    "add": ("subject", "predicate", "object"),
    "supersede": ("relationship_id",),
    "invalidate": ("relationship_id",),
    "link": ("relationship_id", "other_id", "kind"),
}
_MAY_HAVE = {
    "add": ("confidence", "valid_from", "valid_to", "subject_kind", "object_kind"),
    "supersede": ("from", "to", "predicate", "other_id", "confidence", "valid_from", "reason"),
    "invalidate": ("valid_to", "never_true", "reason"),
    "link": ("reason",),
}


# It has no docstring, since pydantic would put that in the schema that agents are shown.
class ItemFact(BaseModel):
    model_config = ConfigDict(extra="forbid")

    op: Annotated[Literal["add", "supersede", "invalidate", "link"], AnyCase]
    subject: str = Field(default="", description="For add: an entity's name or id, as is `object`.")
    predicate: str = Field(default="", description="Such as located_in, works_on or uses.")
    object: str = ""
    subject_kind: str = ""
    object_kind: str = ""
    confidence: float = 1.0
    relationship_id: str = Field(default="", description="The fact to supersede, invalidate or link.")
    new_subject: str = Field(default="", alias="from", description="For supersede: the new subject.")
    new_object: str = Field(default="", alias="to", description="For supersede: the new object.")
    other_id: str = Field(default="", description="The fact to link to, or the one that holds instead.")
    kind: str = Field(default="", description="For link: confirms, contradicts or refines.")
    valid_from: str = Field(default="", description="The date from which the new fact holds. By default now.")
    valid_to: str = Field(default="", description="For add and invalidate: the date on which it ends.")
    never_true: bool = False
    reason: str = ""


def change_for(context: Context, fact: ItemFact, drawer: NewDrawer) -> ClaimChange | str:
    """Return the change that an item's fact asks for. If it has been made already, return the id that it gave."""
    _check_keys(fact)
    return _earlier_result(context, fact) or _new_change(context, fact, drawer)


def _check_keys(fact: ItemFact) -> None:
    """Refuse a key that the op would ignore, and an op that lacks what it needs."""
    given = fact.model_dump(by_alias=True, exclude_defaults=True, exclude={"op"})
    needs, may_have = _NEEDS[fact.op], _MAY_HAVE[fact.op]
    help = f"Send {', '.join(needs)}, and optionally {', '.join(may_have)}."
    for key in needs:
        if key not in given:
            raise invalid(f"{fact.op} needs `{key}`", help)
    for key in given:
        if key not in needs + may_have:
            raise invalid(f"{fact.op} takes no `{key}`", help)
    if fact.op == "supersede" and bool(fact.other_id) == bool(given.keys() & {"from", "to", "predicate"}):
        help = "Send either what changes, as `from`, `to` or `predicate`, or as `other_id` the fact that holds instead."
        raise invalid("supersede needs just one replacement", help)


def _new_change(context: Context, fact: ItemFact, drawer: NewDrawer) -> ClaimChange:
    maker = ChangeMaker(context, drawer.source.agent or UNNAMED_AGENT, drawer.project)
    start, end = fact.valid_from or None, fact.valid_to or None
    match fact.op:
        case "add":
            return maker.add(
                fact.subject,
                fact.predicate,
                fact.object,
                subject_kind=fact.subject_kind,
                object_kind=fact.object_kind,
                confidence=fact.confidence,
                valid_from=start,
                valid_to=end,
            )
        case "supersede":
            return maker.supersede(
                fact.relationship_id,
                by=fact.other_id or None,
                subject=fact.new_subject or None,
                predicate=fact.predicate or None,
                object=fact.new_object or None,
                confidence=fact.confidence,
                at=start,
                reason=fact.reason,
            )
        case "invalidate":
            return maker.invalidate(fact.relationship_id, at=end, never_true=fact.never_true, reason=fact.reason)
        case "link":
            return maker.link(fact.relationship_id, fact.kind, fact.other_id, reason=fact.reason)


def _earlier_result(context: Context, fact: ItemFact) -> str | None:
    """Return the id that a correction or a link gave, if it has been made already. The backend sees to `add`."""
    if fact.op == "add":
        return None
    graph = graph_of(context.palace)
    claim = find_claim(graph, fact.relationship_id)
    links = graph.claims.links([claim.id])
    if fact.op == "link":
        other = find_claim(graph, fact.other_id)
        kinds = [link.kind for link in links if {link.start, link.end} == {claim.id, other.id}]
        return claim.id if kinds[-1:] == [fact.kind.strip().lower()] else None  # Only the last word counts.

    for link in links:
        if link.end != claim.id or not _ends_as_asked(link, claim, fact):
            continue
        if (fact.op, link.kind) == ("invalidate", "invalidates"):
            return claim.id
        is_superseded = (fact.op, link.kind) == ("supersede", "supersedes")
        if is_superseded and link.start and _is_replacement(context, find_claim(graph, link.start), claim, fact):
            return link.start
    return None


def _ends_as_asked(link: ClaimLink, claim: Claim, fact: ItemFact) -> bool:
    """Return whether a link ends a claim at the time that a fact names, if it names one."""
    if link.ends_at is None:
        return False
    if fact.never_true:
        return link.ends_at <= claim.valid_from
    date = fact.valid_from or fact.valid_to
    return not date or link.ends_at == read_time(date, "validity")


def _is_replacement(context: Context, new: Claim, old: Claim, fact: ItemFact) -> bool:
    """Return whether a claim says what a `supersede` of `old` asks for."""
    graph = graph_of(context.palace)
    if fact.other_id:
        return new.triple == find_claim(graph, fact.other_id).triple

    def meant(reference: str) -> list[str]:
        return [entity.id for entity in entities_meant(graph, reference)]

    return (
        new.predicate == (read_term(context, fact.predicate, "predicate") if fact.predicate else old.predicate)
        and new.subject.id in meant(fact.new_subject or old.subject.id)
        and new.object.id in meant(fact.new_object or old.object.id)
    )
