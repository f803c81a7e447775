"""`castle.memories`: write memories, and describe, pin, link, supersede and retract them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from memcastle.config.project import find_project
from memcastle.model import limits
from memcastle.model.cleaning import Cleaner
from memcastle.model.drawers import Drawer, DrawerSource, NewDrawer, replacement_for
from memcastle.model.errors import Conflict, invalid
from memcastle.model.facts import Fact
from memcastle.model.links import Edge, Graph
from memcastle.model.memories import CONTRADICTS, LINK_KINDS, RELATED_TO, Memory
from memcastle.model.names import check_name, name_from, project_named
from memcastle.model.paging import PagedList
from memcastle.model.queries import Filter
from memcastle.model.text import as_texts
from memcastle.palace import optional
from memcastle.search import filters
from memcastle.services.context import Context, read_limit
from memcastle.services.memory import annotating, diary
from memcastle.services.memory.drawers import check_content
from memcastle.services.memory.memory_references import find_current_memory, find_memory
from memcastle.services.paging import page_of_drawers
from memcastle.services.writers import acting_agent, actor_of, read_line

ROOM = "memories"
_WING_OF_NO_PROJECT = "general"
_DEFAULT_LIMIT = 50


class _Place(NamedTuple):
    """Where a new memory is filed."""

    wing: str
    project: str | None = None
    folder: str | None = None


class Memories:
    """What people and agents have chosen to remember. Nothing here erases: old text stays in history.

    A `reference` is a drawer's id, its short id, a memory's name, or `wing/room/name`. Notes and checkpoints are
    memories too, and so is any mined drawer that has been annotated. `agent` names the agent that acts. Without it the
    user does, except over MCP.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def remember(
        self,
        content: str,
        *,
        type: str | None = None,
        description: str | None = None,
        importance: float | str | None = None,
        pinned: bool | None = None,
        name: str | None = None,
        tags: Sequence[str] = (),
        project: str | None = None,
        everywhere: bool = False,
        agent: str | None = None,
    ) -> Memory:
        """Save a memory in `project`, which is this castle's by default, or for every project with `everywhere`.

        `name` lets other memories link to it as `[[name]]`. The other arguments are as for `set`. An agent's text is
        redacted, and the user's is saved as it is typed. Text that the same writer has saved there is not stored twice.
        """
        store = self._store()
        agent = acting_agent(self._context, agent)
        clean = self._text_cleaner(agent)
        place = self._place(project, everywhere)
        labels = [clean(tag) for tag in as_texts(tags)]
        if len(labels) > limits.FILTERS or any(len(label) > limits.NAME_CHARS for label in labels):
            raise invalid("there are too many tags, or one is too long", f"Give up to {limits.FILTERS} short ones.")
        new = NewDrawer(
            wing=place.wing,
            room=ROOM,
            content=self._content(content, agent),
            source=DrawerSource("note", place.folder, agent),
            requested_by=self._context.requested_by,
            name=check_name(clean(name), "drawer") if name else None,
            project=place.project,
            tags=labels,
        )
        changes = self._changes(agent, type=type, description=description, importance=importance, pinned=pinned or None)
        if new.name:
            self._check_name_is_free(new)
        written = store.remember(new, changes)
        if written.created:
            return Memory.of(written.drawer)
        return self._annotate(written.drawer, changes, agent)

    def remember_fact(
        self,
        content: str,
        subject: str,
        predicate: str,
        object: str,
        *,
        valid_from: str | None = None,
        agent: str | None = None,
        **details: Any,
    ) -> tuple[Memory, Fact]:
        """Save a memory, and assert a fact of which it is the evidence. The fact ends when the memory is closed.

        `details` are as for `remember`. If the fact is refused, the memory is not saved.
        """
        # Most commands that handle memories need none of the graph.
        from memcastle.services.graph.asserting import ChangeMaker
        from memcastle.services.graph.facts import Facts
        from memcastle.services.graph.references import graph_of

        context = self._context
        maker = ChangeMaker(context, acting_agent(context, agent), project=None)  # Its evidence has the project.
        change = maker.add(subject, predicate, object, valid_from=valid_from)
        memory = self.remember(content, agent=agent, **details)
        saved = memory.drawer
        # Writing the same again finds the drawer that has just been saved.
        same = NewDrawer(
            saved.wing_name, saved.room_name, saved.content, saved.source, context.requested_by, saved.name
        )
        (id,), _ = graph_of(context.palace).claims.change([replace(change, drawer=0)], [same])
        return memory, Facts(context).get(id)

    def get(self, reference: str) -> Memory:
        """Return a memory, current or not. `castle.drawers` has its `links` and its `history`."""
        return Memory.of(find_memory(self._context, reference))

    def list(
        self,
        *,
        project: str | None = None,
        all_projects: bool = False,
        type: str | None = None,
        pinned: bool = False,
        include_historical: bool = False,
        limit: int = _DEFAULT_LIMIT,
        cursor: str | None = None,
    ) -> PagedList[Memory]:
        """Return a page of the memories of a project and of no project, newest first.

        `project` is this castle's by default. If it has none, or with `all_projects`, every memory is listed.
        `include_historical` adds those that were superseded or retracted.
        """
        palace = self._context.readable_palace()
        optional.MEMORIES.require(palace, "keep memories")
        project = None if all_projects else project or self._context.project
        where = Filter(
            project=project,
            projectless=bool(project),
            memories=True,
            memory_type=annotating.read_type(type or ""),
            pinned=pinned,
            historical=include_historical,
        )
        page = page_of_drawers(palace, filters.checked(where), read_limit(limit, _DEFAULT_LIMIT), cursor)
        return PagedList([Memory.of(drawer) for drawer in page], page.next_cursor)

    def set(
        self,
        reference: str,
        *,
        type: str | None = None,
        description: str | None = None,
        importance: float | str | None = None,
        pinned: bool | None = None,
        agent: str | None = None,
    ) -> Memory:
        """Change what is said about a current memory. What is not given stays, and an empty text clears.

        `type` is a word such as `decision`, `preference` or `correction`, and `description` is one line. `importance`
        is from 0 to 1, or `low`, `normal`, `high` or `critical`. A pinned memory leads the digest, and is never pruned.
        """
        self._store()  # A mode that forbids writing is the first thing to report.
        agent = acting_agent(self._context, agent)
        drawer = find_current_memory(self._context, reference)
        changes = self._changes(agent, type=type, description=description, importance=importance, pinned=pinned)
        return self._annotate(drawer, changes, agent)

    def supersede(
        self,
        reference: str,
        content: str | None = None,
        *,
        by: str | None = None,
        description: str | None = None,
        reason: str | None = None,
        agent: str | None = None,
    ) -> Memory:
        """Replace a memory, either with new `content` or `by` another memory, and return the one that now holds.

        New content keeps the memory's name, type, importance, pin and links, and its `description` unless one is given.
        """
        store = self._store()
        agent = acting_agent(self._context, agent)
        if (content is None) == (by is None):
            raise invalid("a memory is superseded either by new text or by another memory", "Give one of the two.")
        old = find_current_memory(self._context, reference)
        ending = self._ending("superseded", reason, agent)
        if by is not None:
            successor = self._other(old, by)
            store.end(old.id, ending, in_favour_of=successor.id)
            return Memory.of(successor)
        new = self._replacement(old, self._content(content or "", agent), agent)
        changes = self._changes(agent, description=description)
        if agent and Memory.of(old).pinned:
            changes["pinned_by"] = "agent"  # The user has not vouched for these words.
        return Memory.of(store.supersede(old.id, new, changes, ending))

    def retract(self, reference: str, *, reason: str | None = None, agent: str | None = None) -> Memory:
        """Take back a memory that is wrong. It leaves search and the digest, and stays in history."""
        store = self._store()
        drawer = find_current_memory(self._context, reference)
        ending = self._ending("retracted", reason, acting_agent(self._context, agent))
        return Memory.of(store.end(drawer.id, ending, in_favour_of=None))

    def restore(self, reference: str) -> Memory:
        """Make the text of a closed memory current again, in the user's name, and return the new memory.

        If a later version is current, that one is superseded. Links stay, and so does a type, an importance or a pin
        that only the last version had.
        """
        store = self._store()
        old = find_memory(self._context, reference)
        if old.valid_to is None:
            return Memory.of(old)
        latest = self._context.palace.drawers.versions(old.id)[-1]
        changes = _restored_fields(Memory.of(old), Memory.of(latest))
        new = self._replacement(old, old.content, acting_agent(self._context, None))
        if latest.valid_to is None:
            ending = self._ending("superseded", f"{old.short_id} was restored", acting_agent(self._context, None))
            return Memory.of(store.supersede(latest.id, new, changes, ending))
        if new.name:
            self._check_name_is_free(new)
        restored = store.remember(new, changes).drawer
        self._move_links(latest, restored)
        return Memory.of(restored)

    def link(self, reference: str, other: str, kind: str = RELATED_TO) -> bool:
        """Link two current memories, and return whether the link is new.

        It reads as "`reference` `kind` `other`". The kinds are `related-to`, `builds-on`, `contradicts` and `child-of`.
        """
        store = self._store()
        kind = annotating.read_link_kind(kind)
        start = find_current_memory(self._context, reference)
        return store.link(start.id, kind, self._other(start, other).id)

    def unlink(self, reference: str, other: str, kind: str | None = None) -> int:
        """Remove the links between two memories, or those of one kind, and return how many there were."""
        store = self._store()
        kinds = [annotating.read_link_kind(kind)] if kind else [*LINK_KINDS]
        one = find_memory(self._context, reference)
        return store.unlink(one.id, find_memory(self._context, other).id, kinds)

    def links(self, reference: str) -> Graph:
        """Return a memory with the links that `link` has made from or to it, and the drawers at their other ends.

        `castle.drawers.links` has all others too, but there any drawer of a mined document may stand for the rest.
        """
        drawer = find_memory(self._context, reference)
        neighbours = self._context.palace.drawers.neighbours(drawer.id, Filter(historical=True), limits.LINKED_DRAWERS)
        nodes = {drawer.id: drawer}
        edges: list[Edge] = []
        for edge, other in neighbours:
            is_by_hand = edge.kind in LINK_KINDS and edge.target is None  # A source's link names a document.
            if other and is_by_hand:
                nodes[other.id] = other
                edges.append(edge)
        return Graph([*nodes.values()], edges, truncated=len(neighbours) >= limits.LINKED_DRAWERS)

    def _store(self) -> optional.Memories:
        """Return the backend's part, if the mode allows writing."""
        return optional.MEMORIES.require(self._context.writable_palace(), "keep memories")

    def _annotate(self, drawer: Drawer, changes: dict[str, Any], agent: str | None) -> Memory:
        """Change a drawer's annotation. The user's pin outranks an agent's, but does not vouch for an agent's words."""
        stays_pinned = changes.get("pinned_by", "user") is not None
        if agent and Memory.of(drawer).pinned_by == "user" and stays_pinned:
            changes = changes | {"pinned_by": "agent" if changes.get("description") else "user"}
        return Memory.of(self._store().annotate(drawer.id, changes))

    def _move_links(self, closed: Drawer, restored: Drawer) -> None:
        """Give a restored memory the links that a closed one has with current ones. A contradiction stays settled."""
        store = self._store()
        for edge, other in self._context.palace.drawers.neighbours(closed.id, Filter(), limits.LINKED_DRAWERS):
            if other is None or other.id == restored.id or edge.kind not in LINK_KINDS or edge.kind == CONTRADICTS:
                continue
            if edge.start == closed.id:
                store.link(restored.id, edge.kind, other.id)
            else:
                store.link(other.id, edge.kind, restored.id)
            store.unlink(closed.id, other.id, [edge.kind])

    def _cleaner(self) -> Cleaner:
        return Cleaner(self._context.config.settings.mining.redact)

    def _text_cleaner(self, agent: str | None) -> Cleaner:
        """Return the cleaner of a writer's text. What the user types is not redacted."""
        return self._cleaner() if agent else Cleaner(redact=False)

    def _content(self, text: str, agent: str | None) -> str:
        return diary.clean_content(text, self._cleaner()) if agent else check_content(text)

    def _changes(self, agent: str | None, **given: Any) -> dict[str, Any]:
        return annotating.read_changes(self._cleaner(), actor_of(agent), **given)

    def _ending(self, ending: str, reason: str | None, agent: str | None) -> dict[str, Any]:
        reason = read_line(self._cleaner(), reason or "", "reason")
        return {"ending": ending, "ended_by": actor_of(agent), "reason": reason}

    def _replacement(self, old: Drawer, content: str, agent: str | None) -> NewDrawer:
        """Return the next version of a drawer, in the name of whoever writes it."""
        new = replacement_for(old, content, self._context.requested_by)
        return replace(new, source=replace(new.source, agent=agent))

    def _other(self, drawer: Drawer, reference: str) -> Drawer:
        """Return the current memory that a reference means, or raise if that is `drawer` itself."""
        other = find_current_memory(self._context, reference)
        if other.id == drawer.id:
            raise invalid(f"both are the memory {drawer.short_id}", "Name two different memories.")
        return other

    def _check_name_is_free(self, new: NewDrawer) -> None:
        """Raise if another text has the name in that room. Letter case does not count, as it does not in `[[name]]`."""
        for other in self._store().named(new.name or ""):
            is_beside_it = other.valid_to is None and (other.wing_name, other.room_name) == (new.wing, new.room)
            is_repeat = (other.content, other.name, other.source.agent) == (new.content, new.name, new.source.agent)
            if is_beside_it and not is_repeat:
                raise Conflict(
                    "memory::name_taken",
                    f"the memory {other.short_id} is already named {other.name!r}, so nothing was saved",
                    "Supersede that one, or choose another name.",
                )

    def _place(self, project: str | None, everywhere: bool) -> _Place:
        """Return where a memory of this project goes. The castle's own project may have a file that names its wing."""
        context = self._context
        if project and everywhere:
            raise invalid("a memory is either of one project or of all", "Name a project, or say `everywhere`.")
        if project:
            project = check_name(project_named(self._cleaner()(project)), "project")
        is_another_project = project and project.lower() != (context.project or "").lower()
        if project and is_another_project:
            return _Place(name_from(project, _WING_OF_NO_PROJECT), project)
        folder = context.project_folder
        if everywhere or folder is None:
            return _Place(_WING_OF_NO_PROJECT)
        scope = find_project(folder, context.config.folders.home)
        wing = context.config.environ.get("MEMCASTLE_WING", "").strip() or scope.wing or scope.name
        return _Place(check_name(wing or _WING_OF_NO_PROJECT, "wing"), scope.name, str(folder))


def _restored_fields(old: Memory, latest: Memory) -> dict[str, Any]:
    """Return the annotation of an old version, with what it lacks from the latest. A description is of its own text."""
    return {
        "type": old.type or latest.type,
        "description": old.description,
        "described_by": old.described_by,
        "importance": latest.importance if old.importance is None else old.importance,
        "pinned_by": "user" if latest.pinned_by == "user" else old.pinned_by or latest.pinned_by,
    }
