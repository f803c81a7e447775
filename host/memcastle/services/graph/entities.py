"""`castle.graph.entities`: list and look up entities, give them aliases, and hide false ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from memcastle.graph.candidates import likely_namesakes
from memcastle.model import limits
from memcastle.model.entities import Candidate, Companion, Entity, EntityQuery, Mention
from memcastle.model.errors import NotFound, invalid
from memcastle.model.extraction import OTHER, FoundName
from memcastle.model.names import is_uuid
from memcastle.model.paging import PagedList, offset_of, page_at
from memcastle.model.queries import Filter
from memcastle.model.resolution import name_key
from memcastle.model.serial import Result
from memcastle.model.text import storable
from memcastle.search import filters
from memcastle.services.context import Context, read_limit
from memcastle.services.graph.references import entities_meant, find_entity, graph_of, only_entity, read_name, read_term

_DEFAULT_LIMIT = 50
_COMPANIONS = 20
_SORTS = ("mentions", "name")


@dataclass(frozen=True, slots=True)
class Mentioned(Result):
    """The result of adding a mention. `created` is false if the drawer had it already."""

    drawer: str
    entity: Entity
    created: bool


class Entities:
    """The people, projects, tools and places that the palace knows by name.

    A `reference` is an entity's id, its short id, or any spelling of its name.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def list(
        self,
        *,
        name: str | None = None,
        kind: str | None = None,
        project: str | None = None,
        hidden: bool = False,
        sort: str = "mentions",
        limit: int = _DEFAULT_LIMIT,
        cursor: str | None = None,
    ) -> PagedList[Entity]:
        """Return a page of the entities that current drawers mention, or that somebody has asserted a fact about.

        `name` is a part of any spelling. `hidden` lists the hidden ones instead. `sort` is `mentions` or `name`.
        """
        graph = graph_of(self._context.readable_palace())
        if sort.lower() not in _SORTS:
            raise invalid(f"{sort[:40]!r} is no order of entities", f"The orders are: {', '.join(_SORTS)}.")
        query = EntityQuery(
            where=filters.checked(Filter(project=project, historical=hidden)),
            key_part=name_key(storable(name or "").strip()),
            kind=read_term(self._context, kind, "kind") if kind else None,
            hidden=hidden,
            by_name=sort.lower() == "name",
        )
        limit = read_limit(limit, _DEFAULT_LIMIT)
        offset = offset_of(cursor)
        return page_at(graph.entities.matching(query, offset, limit + 1), offset, limit)

    def get(self, reference: str) -> Entity:
        """Return an entity, hidden or not. If the reference fits none or several, the error lists the likely ones."""
        return find_entity(graph_of(self._context.readable_palace()), reference)

    def mentions(
        self,
        reference: str,
        *,
        project: str | None = None,
        include_historical: bool = False,
        limit: int = _DEFAULT_LIMIT,
        cursor: str | None = None,
    ) -> PagedList[Mention]:
        """Return a page of the drawers that mention an entity, newest first."""
        graph = graph_of(self._context.readable_palace())
        where = filters.checked(Filter(project=project, historical=include_historical))
        limit = read_limit(limit, _DEFAULT_LIMIT)
        offset = offset_of(cursor)
        return page_at(
            graph.entities.mentions(find_entity(graph, reference).id, where, offset, limit + 1), offset, limit
        )

    def companions(self, reference: str, *, limit: int = _COMPANIONS) -> Sequence[Companion]:
        """Return the entities that are most often mentioned with one, in the newest 200 drawers that mention it."""
        graph = graph_of(self._context.readable_palace())
        entity = find_entity(graph, reference)
        mentions = graph.entities.mentions(entity.id, Filter(), 0, limits.COMPANION_DRAWERS)
        by_drawer = graph.entities.mentioned_in([mention.drawer.id for mention in mentions])
        others = [other for mentioned in by_drawer.values() for other in mentioned if other.id != entity.id]
        shared = Counter(other.id for other in others)
        companions = [Companion(other, shared[other.id]) for other in {other.id: other for other in others}.values()]
        # Among equals, one that is rare elsewhere says more about this entity.
        companions.sort(key=lambda companion: (-companion.drawers, companion.entity.mentions, companion.entity.name))
        return companions[: read_limit(limit, _COMPANIONS)]

    def candidates(self, reference: str) -> Sequence[Candidate]:
        """Return the few entities that may be the same as this one. `add_alias` makes two into one."""
        graph = graph_of(self._context.readable_palace())
        entity = find_entity(graph, reference)
        others = [(id, name) for id, name in graph.entities.spellings() if id != entity.id]
        typos = self._context.config.settings.dedup.entity_fuzzy
        alike = likely_namesakes([entity.name, *entity.aliases], others, typos=typos)
        return [Candidate(other, *alike[other.id]) for other in graph.entities.many(list(alike))]

    def add_alias(self, reference: str, alias: str) -> Entity:
        """Give an entity another name, and return it. An entity that `alias` means becomes part of it."""
        graph = graph_of(self._context.writable_palace())
        entity = find_entity(graph, reference)
        alias = read_name(self._context, alias, "alias")
        others = [other for other in entities_meant(graph, alias) if other.id != entity.id]
        is_an_id = bool(others) and name_key(alias) not in map(name_key, [others[0].name, *others[0].aliases])
        if not is_an_id:  # A person may share a name with a place. Only an id merges those.
            others = [other for other in others if entity.kind == OTHER or other.kind in (entity.kind, OTHER)]
        merged = only_entity(alias, others)
        graph.entities.add_alias(
            entity.id, merged.name if merged and is_an_id else alias, merged.id if merged else None
        )
        return find_entity(graph, entity.id)

    def remove_alias(self, reference: str, alias: str) -> Entity:
        """Take a spelling from an entity, and return that entity. If drawers have it, it becomes one of its own."""
        graph = graph_of(self._context.writable_palace())
        entity = find_entity(graph, reference)
        alias = read_name(self._context, alias, "alias")
        if not graph.entities.remove_alias(entity.id, name_key(alias)):
            aliases = ", ".join(entity.aliases) or "none"
            help = f"Its aliases are: {aliases}. One that differs only in case, accents or spacing cannot be parted."
            raise NotFound("graph::alias_not_found", f"{entity.name!r} has no alias {alias!r} to part with", help)
        return find_entity(graph, entity.id)

    def hide(self, reference: str) -> Entity:
        """Hide a false entity for good, with its facts, and return it. Extracting its name again does not show it."""
        return self._set_hidden(reference, hidden=True)

    def unhide(self, reference: str) -> Entity:
        """Show a hidden entity again, and return it."""
        return self._set_hidden(reference, hidden=False)

    def add_mention(self, drawer_id: str, name: str, kind: str = OTHER) -> Mentioned:
        """Record that the drawer of this id mentions an entity, which is created if need be."""
        context = self._context
        graph = graph_of(context.writable_palace())
        found = FoundName(read_name(context, name), read_term(context, kind, "kind"))
        if not is_uuid(drawer_id):
            raise invalid("that is not a drawer's whole id", "`drawers.get` finds it by a short id or a path.")
        return Mentioned(drawer_id.lower(), *graph.entities.add_mention(drawer_id.lower(), found))

    def _set_hidden(self, reference: str, *, hidden: bool) -> Entity:
        graph = graph_of(self._context.writable_palace())
        entity = find_entity(graph, reference)
        graph.entities.set_hidden(entity.id, hidden)
        return find_entity(graph, entity.id)
