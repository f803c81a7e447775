"""The other views of a thread: its history, links, duplicates and origin."""

from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

from starlette.responses import Response

from memcastle.model.authors import author_of
from memcastle.model.drawers import Drawer, document_of, happened_at, thread_of
from memcastle.model.errors import NotFound
from memcastle.model.jobs import Job
from memcastle.model.links import Similar
from memcastle.model.reading import Thread
from memcastle.model.revisions import ChangedText
from memcastle.web.diffs import Diff, diff_of
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit
from memcastle.wording.jobs import job_title
from memcastle.wording.origins import ACTIVITY_TITLES, channel_text, link_title, metadata_rows
from memcastle.wording.threads import unit_of

_REVISIONS_PER_PAGE = 10
_DUPLICATES_PER_PAGE = 20
_MOST_LINKS = 200
_MOST_VALUES = 200  # Of the metadata, and of each kind of activity.

pages = Pages()


class Linked(NamedTuple):
    """The other end of a link: a drawer or, if that has not been mined, what the source calls it."""

    drawer: Drawer | None
    target: str | None


class LinksOf(NamedTuple):
    """A drawer's links, by what they mean for it."""

    drawer: Drawer
    groups: dict[str, list[Linked]]
    is_cut: bool


class Duplicate(NamedTuple):
    drawer: Drawer
    similar: Similar
    diff: Diff | None


class Part(NamedTuple):
    """Where a drawer lies in its thread, counting from 1, and the ids of the drawers before and after it."""

    number: int
    total: int
    previous: str | None
    next: str | None


def _opened(visit: Visit) -> tuple[Thread, Drawer]:
    """Return the thread of the address, and the drawer at which it was opened."""
    thread = visit.castle.threads.read(visit.path["id"]).thread
    return thread, visit.castle.drawers.get(thread.drawer)


def _part(visit: Visit, drawer: Drawer) -> Part:
    """Return a drawer's place, for the tabs that are about one drawer of a thread."""
    threads = visit.castle.threads
    alone = threads.read(drawer.id, around=0)
    nearby = list(dict.fromkeys(turn.drawer for turn in threads.read(drawer.id, around=1).turns))
    following = dict(pairwise(nearby))
    preceding = dict(pairwise(reversed(nearby)))
    number = alone.earlier + 1
    return Part(number, number + alone.later, preceding.get(drawer.id), following.get(drawer.id))


def _render(visit: Visit, tab: str, thread: Thread, drawer: Drawer, **values: Any) -> Response:
    return visit.render(
        f"thread_{tab.lower()}.html",
        tab=tab,
        thread=thread,
        drawer=drawer,
        unit=unit_of(thread),
        author_of=author_of,
        happened_at=happened_at,
        channel_text=channel_text,
        **values,
    )


@pages.get("thread/{id}/history")
def history(visit: Visit) -> Response:
    """Show a page of the changes to a thread's text, each as a diff."""
    thread, drawer = _opened(visit)
    cursor = visit.query.optional("cursor")
    revisions = visit.castle.threads.history(drawer.id, limit=_REVISIONS_PER_PAGE, cursor=cursor)
    changes = [(revision, diff_of(revision.texts)) for revision in revisions]
    return _render(visit, "History", thread, drawer, changes=changes, next_cursor=revisions.next_cursor)


@pages.get("thread/{id}/links")
def links(visit: Visit) -> Response:
    """Show the links of the part at which the thread was opened, and those of its first part, which stand for it."""
    thread, drawer = _opened(visit)
    parts = [drawer]
    opening = next(iter(visit.castle.threads.read(drawer.id, start=0, count=1).turns), None)
    if opening:
        first = visit.castle.drawers.get(opening.drawer)
        if document_of(first) != document_of(drawer):
            parts.append(first)
    found = [_links_of(visit, part) for part in parts]
    linked = [of_part for of_part in found if of_part.groups]
    return _render(visit, "Links", thread, drawer, linked=linked, thread_of=thread_of)


def _links_of(visit: Visit, drawer: Drawer) -> LinksOf:
    graph = visit.castle.drawers.links(drawer.id, limit=_MOST_LINKS)
    drawers = {node.id: node for node in graph.nodes}
    groups = defaultdict(list)
    for edge in graph.edges:
        if edge.evidence:  # Duplicates have a tab of their own.
            continue
        is_outgoing = edge.start == drawer.id
        other = drawers.get(edge.end or "") if is_outgoing else drawers[edge.start]
        groups[link_title(edge.kind, is_outgoing=is_outgoing)].append(Linked(other, edge.target))
    # A comment on each line would bury the few links that lead out of the thread.
    in_order = sorted(groups.items(), key=lambda group: len(group[1]))
    is_cut = graph.truncated and not graph.edges[-1].evidence
    return LinksOf(drawer, dict(in_order), is_cut)


@pages.get("thread/{id}/duplicates")
def duplicates(visit: Visit) -> Response:
    """Show a page of the drawers that have the text of the opened one, or nearly, and how they differ."""
    thread, drawer = _opened(visit)
    similar = visit.castle.drawers.duplicates(drawer.id).similar
    start = visit.query.number("start") or 0
    end = start + _DUPLICATES_PER_PAGE
    found = []
    for match in similar[start:end]:
        other = visit.castle.drawers.get(match.drawer)
        diff = None if match.kind == "exact" else diff_of([ChangedText(drawer.content, other.content)])
        found.append(Duplicate(other, match, diff))
    next_start = end if end < len(similar) else None
    return _render(
        visit, "Duplicates", thread, drawer, part=_part(visit, drawer), duplicates=found, next_start=next_start
    )


@pages.get("thread/{id}/origin")
def origin(visit: Visit) -> Response:
    """Show where the opened drawer came from, how it is filed, and what work its thread tells of."""
    thread, drawer = _opened(visit)
    activity = defaultdict(list)
    for kind, value in visit.castle.threads.activity(drawer.id):
        activity[ACTIVITY_TITLES.get(kind, kind)].append(value)
    mined = drawer.source.origin
    job = _job_of(visit, drawer)
    return _render(
        visit,
        "Origin",
        thread,
        drawer,
        part=_part(visit, drawer),
        job=job,
        job_title=job_title(job) if job else None,
        metadata=list(metadata_rows(mined.metadata)) if mined else [],
        activity=activity,
        most_values=_MOST_VALUES,
    )


def _job_of(visit: Visit, drawer: Drawer) -> Job | None:
    """Return the job that filed a drawer, if the palace still has it."""
    if drawer.provenance.job_id is None:
        return None
    try:
        return visit.castle.jobs.get(drawer.provenance.job_id)
    except NotFound:
        return None
