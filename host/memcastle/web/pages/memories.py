"""The list of memories, pinned ones first, and the form that writes one."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from starlette.responses import Response

from memcastle.model.authors import author_of
from memcastle.model.errors import invalid
from memcastle.model.memories import TYPES, Memory
from memcastle.model.paging import PagedList
from memcastle.services.memory.annotating import IMPORTANCE_WORDS
from memcastle.web.narrowing import projects_in
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit

_PER_PAGE = 30
_MOST_READS = 50  # Of a page each, in looking for memories of a rare state. "Show more" looks further.

pages = Pages()


class _State(NamedTuple):
    """A choice of the filter by state."""

    label: str
    states: tuple[str, ...]
    """The states of the memories that are listed after any pinned ones."""
    shows_pinned: bool


_STATES = {
    "": _State("Current", ("current",), shows_pinned=True),
    "pinned": _State("Pinned", (), shows_pinned=True),
    "superseded": _State("Superseded", ("superseded",), shows_pinned=False),
    "retracted": _State("Retracted or deleted", ("retracted", "deleted"), shows_pinned=False),
    "any": _State("Any", ("current", "superseded", "retracted", "deleted"), shows_pinned=True),
}


class _Listing(NamedTuple):
    """A page of the list. The pinned memories come to an end before the others begin."""

    pinned: list[Memory]
    others: list[Memory]
    next_url: str | None


@pages.get("memories")
def memories(visit: Visit) -> Response:
    """Show a page of memories, under the form that writes one."""
    listing = _read_listing(visit)
    listed_types = [memory.type for memory in listing.pinned + listing.others if memory.type]
    return visit.render(
        "memories.html",
        listing=listing,
        states=_STATES,
        types=list(dict.fromkeys([*TYPES, *listed_types])),
        importances=IMPORTANCE_WORDS,
        projects=projects_in(visit.castle),
        is_narrowed=any(visit.query.optional(name) for name in ("type", "project", "state")),
    )


@pages.post("memories")
def write(visit: Visit) -> Response:
    """Save a memory in the project that the form names, or else for all. The server's own folder never counts."""
    form = visit.form
    if not form.optional("text"):
        raise invalid("the text is blank, so nothing was saved", "Type what you want to remember.")
    project = form.optional("project")
    started = datetime.now(UTC)
    memory = visit.castle.memories.remember(
        form.text("text"),
        type=form.optional("type"),
        description=form.optional("description"),
        importance=form.optional("importance"),
        pinned=form.flag("pinned"),
        name=form.optional("name"),
        project=project,
        everywhere=project is None,
    )
    is_new = memory.drawer.created_at >= started
    where = f"in {memory.drawer.project}" if memory.drawer.project else "for every project"
    return visit.done(
        visit.url("memories"), f"Remembered {where}." if is_new else f"You had saved that {where} before."
    )


@pages.post("memories/{id}/pin")
def pin(visit: Visit) -> Response:
    """Pin a drawer, or take its pin away."""
    memory = visit.castle.memories.set(visit.path["id"], pinned=visit.form.flag("pinned"))
    if not memory.pinned:
        return visit.back("Unpinned.")
    if author_of(memory.drawer).is_own:
        return visit.back("Pinned. It leads the digest, and is never pruned.")
    return visit.back(f"Pinned. It is by {memory.author}, so your agents are not told it.")


def _read_listing(visit: Visit) -> _Listing:
    """Read a page. In its address, `pinned_cursor` goes on with the pinned memories, and `cursor` with the others."""
    query = visit.query
    state = _STATES.get(query.text("state").strip().lower())
    if state is None:
        raise invalid(
            "memories have no such state", f"Leave it out, or give one of: {', '.join(filter(None, _STATES))}."
        )
    project = query.optional("project")
    read = partial(
        visit.castle.memories.list,
        project=project,
        all_projects=project is None,
        type=query.optional("type"),
        limit=_PER_PAGE,
    )

    pinned: PagedList[Memory] = PagedList()
    if state.shows_pinned and not query.optional("cursor"):
        pinned = read(pinned=True, cursor=query.optional("pinned_cursor"))
    if pinned.next_cursor:
        return _Listing(pinned, [], visit.here(pinned_cursor=pinned.next_cursor))
    if not state.states:
        return _Listing(pinned, [], None)

    read_others = partial(read, include_historical=state.states != ("current",))
    others = _unpinned(read_others, state.states, query.optional("cursor"))
    next_url = visit.here(pinned_cursor=None, cursor=others.next_cursor) if others.next_cursor else None
    return _Listing(pinned, others, next_url)


def _unpinned(read: Callable[..., PagedList[Memory]], states: tuple[str, ...], cursor: str | None) -> PagedList[Memory]:
    """Return about a page of the memories in some states, without those that are listed as pinned."""
    found: list[Memory] = []
    for _ in range(_MOST_READS):
        page = read(cursor=cursor)
        for memory in page:
            is_listed_as_pinned = memory.pinned and memory.state == "current"
            if memory.state in states and not is_listed_as_pinned:
                found.append(memory)
        cursor = page.next_cursor
        if cursor is None or len(found) >= _PER_PAGE // 2:
            break
    return PagedList(found, cursor)
