"""Find the entity or the fact that a reference means, and read the names that people type."""

from memcastle.model import limits
from memcastle.model.claims import Claim, ClaimQuery
from memcastle.model.cleaning import Cleaner
from memcastle.model.entities import Entity
from memcastle.model.errors import NotFound, invalid
from memcastle.model.ids import is_short_id
from memcastle.model.names import is_uuid
from memcastle.model.resolution import name_key
from memcastle.model.text import one_line, storable
from memcastle.palace.backend import Backend
from memcastle.palace.graph_part import KnowledgeGraph
from memcastle.palace.optional import GRAPH
from memcastle.services.context import Context
from memcastle.services.short_ids import ambiguous, listing

_QUOTED_CHARS = 80


def graph_of(palace: Backend) -> KnowledgeGraph:
    """Return a backend's graph, or raise `store::unsupported`."""
    return GRAPH.require(palace, "keep entities and facts")


def entities_meant(graph: KnowledgeGraph, reference: str) -> list[Entity]:
    """Return the entities with an id, a short id or any spelling of a name. Those that are shown hide the hidden."""
    text = storable(reference).strip()
    found: list[Entity] = []
    if is_uuid(text):
        found = graph.entities.many([text.lower()])
    elif is_short_id(text):
        found = graph.entities.with_short_id(text.lower())
    if text and not found:
        found = graph.entities.with_key(name_key(text))
    return [entity for entity in found if not entity.hidden] or found


def find_entity(graph: KnowledgeGraph, reference: str) -> Entity:
    """Return the one entity that a reference means, or raise an error that lists the likely ones."""
    entity = only_entity(reference, entities_meant(graph, reference))
    if entity:
        return entity
    from memcastle.graph.candidates import likely_namesakes  # It is slow to import, and a checkpoint needs none of it.

    name = one_line(reference, limits.ENTITY_NAME_CHARS)
    similar = graph.entities.many(list(likely_namesakes([name], graph.entities.spellings(), typos=True)))
    help = listing("These are like it:", _lines(similar)) if similar else "`memcastle entity list` shows the names."
    raise NotFound("graph::entity_not_found", f"there is no entity {one_line(name, _QUOTED_CHARS)!r}", help)


def only_entity(reference: str, entities: list[Entity]) -> Entity | None:
    """Return the entity that a reference fits, if there is one. Raise if there are several."""
    if len(entities) > 1:
        raise ambiguous(one_line(reference, _QUOTED_CHARS), "entities", _lines(entities))
    return entities[0] if entities else None


def _lines(entities: list[Entity]) -> list[str]:
    return [f"{entity.short_id}  {entity.name} ({entity.kind})" for entity in entities]


def find_claim(graph: KnowledgeGraph, reference: str) -> Claim:
    """Return the claim with an id or a short id."""
    text = reference.strip().lower()
    ids = [text] if is_uuid(text) else []
    if is_short_id(text):
        ids = graph.claims.with_short_id(text)
    claims = graph.claims.matching(ClaimQuery(ids=tuple(ids)), len(ids)) if ids else []
    if len(claims) > 1:
        lines = [f"{claim.id}  {claim.subject.name} {claim.predicate} {claim.object.name}" for claim in claims]
        raise ambiguous(text, "facts", lines)
    if not claims:
        message = f"there is no fact {one_line(reference, _QUOTED_CHARS)!r}"
        raise NotFound("graph::fact_not_found", message, "Give a fact's id, as the facts of an entity show it.")
    return claims[0]


def read_name(context: Context, text: str, what: str = "name") -> str:
    """Return a name on one line, or raise if it is blank, too long, or holds a secret."""
    name = one_line(storable(text), limits.ENTITY_NAME_CHARS + 1)
    if not 0 < len(name) <= limits.ENTITY_NAME_CHARS:
        raise invalid(f"the {what} is blank or too long", f"Give from 1 to {limits.ENTITY_NAME_CHARS} characters.")
    if Cleaner(context.config.settings.mining.redact)(name) != name:
        raise invalid(f"the {what} looks like a secret, so nothing was saved", "Leave the secret out.")
    return name


def read_term(context: Context, text: str, what: str) -> str:
    """Return a kind or a predicate in lower case, with underscores for spaces and hyphens."""
    term = read_name(context, text, what).lower().replace("-", "_").replace(" ", "_")
    if len(term) > limits.PREDICATE_CHARS:
        raise invalid(f"the {what} is longer than {limits.PREDICATE_CHARS} characters", "Give a word or two.")
    return term
