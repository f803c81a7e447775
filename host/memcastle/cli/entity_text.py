"""Lay out entities and their neighbourhoods for a terminal."""

from collections.abc import Iterator, Sequence

from memcastle.cli import diagrams
from memcastle.cli.text import Line, Part, accent, bold, dim, facts, line_width, local_time, table, warn
from memcastle.cli.wrapping import clip
from memcastle.model.entities import Candidate, Entity, Mention
from memcastle.model.facts import Neighbourhood
from memcastle.model.text import count

_NAME_COLUMNS = 40
_ALIAS_COLUMNS = 30
_MENTION_LEAD_COLUMNS = len("  7f3a2c1  2026-09-30 14:00  ")


def list_lines(entities: Sequence[Entity]) -> Iterator[Line]:
    """Return a table of entities."""
    rows = [
        (
            dim(entity.short_id),
            bold(clip(entity.name, _NAME_COLUMNS)),
            accent(entity.kind),
            f"{entity.mentions:,}",
            dim(clip(", ".join(entity.aliases), _ALIAS_COLUMNS)),
        )
        for entity in entities
    ]
    return table(rows, ("ID", "NAME", "KIND", "MENTIONS", "ALIASES"), if_empty="There are no such entities.")


def heading_lines(entity: Entity) -> Iterator[Line]:
    """Yield an entity's name, kind and aliases."""
    yield _entity_parts(entity)
    yield from facts(
        ("Aliases", ", ".join(entity.aliases)),
        ("Hidden", warn(f"`memcastle entity unhide {entity.short_id}` shows it again") if entity.hidden else None),
    )


def mention_lines(entity: Entity, mentions: Sequence[Mention]) -> Iterator[Line]:
    """Yield the newest drawers that mention an entity, each with the words around its name."""
    if not mentions:
        return
    newest = f", of which the newest {len(mentions)}" if entity.mentions > len(mentions) else ""
    yield ""
    yield [bold(f"Mentioned in {count(entity.mentions, 'drawer')}{newest}"), dim("  `memcastle show ID` opens one")]
    room = line_width() - _MENTION_LEAD_COLUMNS
    rows = [
        (accent(mention.drawer.short_id), dim(local_time(mention.drawer.valid_from)), _excerpt(mention, room))
        for mention in mentions
    ]
    yield from table(rows, indent="  ")


def candidate_lines(entity: Entity, candidates: Sequence[Candidate]) -> Iterator[Line]:
    """Yield the entities that may be the same as one, each with the command that merges it into that."""
    if not candidates:
        return
    yield ""
    yield bold("May be the same as")
    rows = [
        (
            f"{clip(candidate.entity.name, _NAME_COLUMNS)} ({candidate.entity.kind})",
            dim(candidate.reason),
            accent(f"memcastle entity alias {entity.short_id} {candidate.entity.short_id}"),
        )
        for candidate in candidates
    ]
    yield from table(rows, indent="  ")


def neighbourhood_lines(found: Neighbourhood, format: str | None) -> Iterator[Line]:
    """Return a neighbourhood as a tree, unless the format is `mermaid` or `dot`."""
    arrows = []
    for fact in found.edges:
        label = f"{fact.predicate} (conflicting)" if fact.lifecycle.state == "conflicting" else fact.predicate
        arrows.append(diagrams.Arrow(fact.subject.id, label, fact.object.id))
    names = {entity.id: entity.name for entity in found.nodes}
    if format == "mermaid":
        return diagrams.mermaid_lines(names, arrows)
    if format == "dot":
        return diagrams.dot_lines(names, arrows)
    return diagrams.tree_lines({entity.id: _entity_parts(entity) for entity in found.nodes}, arrows)


def _entity_parts(entity: Entity) -> list[Part]:
    return [bold(entity.name), dim(f"  {entity.kind}  {entity.short_id}")]


def _excerpt(mention: Mention, width: int) -> str:
    """Return a drawer's words around a name, or its label if only its metadata has the name."""
    content = mention.drawer.content
    position = content.find(mention.name)
    if position < 0:
        return clip(mention.drawer.label, width)
    start = max(0, position - width // 3)
    words = " ".join(content[start : position + 4 * width].split())
    return clip(f"…{words}" if start else words, width)
