"""What an agent should know as it starts: little enough to read every time."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any

from memcastle.model import limits, times
from memcastle.model.drawers import Drawer
from memcastle.model.errors import invalid
from memcastle.model.queries import Filter
from memcastle.model.serial import Result
from memcastle.palace.backend import Drawers
from memcastle.search import filters
from memcastle.services.context import Context, read_limit
from memcastle.services.memory import diary
from memcastle.services.memory.checkpoints import PLACES

_PREVIEW_CHARS = 300
_DEFAULT_BYTES = 8_192
_PAGES = 20
_END_OF_TIME = 1 << 62


@dataclass(frozen=True, slots=True)
class Conversation(Result):
    """Its latest part. `drawer` is the id under which all of that can be read."""

    drawer: str
    title: str | None
    source: str | None
    uri: str | None
    at: datetime
    preview: str


@dataclass(frozen=True, slots=True)
class WakeUp(Result):
    project: str | None
    diary: Drawer | None
    recent_highlights: list[Drawer]
    recent_notes: list[Drawer]
    recent_conversations: list[Conversation]
    omitted: int
    """How many more would have been given, but for `max_bytes`."""
    generated_at: datetime


def wake_up(
    context: Context, agent: str | None, wing: str | None, project: str | None, max_items: int, max_bytes: int
) -> WakeUp:
    if max_bytes < 0:
        raise invalid("`max_bytes` is negative", "Give a number of bytes, such as 8192.")
    drawers, most = context.readable_palace().drawers, read_limit(max_items, 10)
    scope = filters.checked(Filter(wing=wing, project=project or context.project))
    entries = diary.Diary(context).read(agent, wing, 1) if agent is not None and wing else []
    highlights = _highlights(drawers, scope)
    # A project's notes and conversations lie in many wings.
    scope = replace(scope, wing=None) if scope.project else scope
    notes = drawers.newest(replace(scope, source_kind="note"), most)
    talks = _conversations(drawers, replace(scope, source_kind="transcript"), most)

    # The lists take turns, so that a long one cannot crowd out the others.
    lists: list[list[Any]] = [highlights[:most], [each for each in notes if each not in highlights[:most]], talks]
    wanted = [*entries, *(each for turn in zip_longest(*lists) for each in turn if each)]
    room, kept = max_bytes or _DEFAULT_BYTES, []
    for each in wanted:
        text = each.content if isinstance(each, Drawer) else f"{each.title or ''}{each.preview}"
        if (size := len(text.encode())) <= room:
            room -= size
            kept.append(each)
    highlights, notes, talks = ([each for each in some if each in kept] for some in lists)
    entry = next((each for each in entries if each in kept), None)
    omitted = len(wanted) - len(kept)
    return WakeUp(scope.project, entry, highlights, notes, talks, omitted, datetime.now(UTC))


def _highlights(drawers: Drawers, scope: Filter) -> list[Drawer]:
    """The checkpoints of the project and of no project, in the wing and in the destinations' own.
    Each place is asked apart, so that a busy project cannot hide a quiet one's."""
    wings = {scope.wing, *(wing for wing, _ in PLACES.values())}
    found = {
        each.id: each
        for wing in wings
        for project in {None, scope.project}
        for each in drawers.newest(Filter(wing=wing, project=project, checkpointed=True), limits.RESULTS)
        if not (each.room_name == diary.ROOM and each.source.agent)  # That is the agent's own.
        and (not scope.project or (each.project or scope.project).lower() == scope.project.lower())
    }
    return sorted(found.values(), key=lambda each: (each.valid_from, each.id), reverse=True)


def _conversations(drawers: Drawers, where: Filter, most: int) -> list[Conversation]:
    """One long conversation can fill many pages of drawers."""
    found: dict[str, Conversation] = {}
    for _ in range(_PAGES):
        for each in (page := drawers.newest(where, limits.RESULTS)):
            origin, uri = each.source.origin, each.source.uri
            if origin and (key := uri or origin.document) not in found:
                preview = each.preview(_PREVIEW_CHARS)
                found[key] = Conversation(each.id, origin.title, origin.source, uri, each.valid_from, preview)
        if len(found) >= most or len(page) < limits.RESULTS:
            break
        # Those that began before the oldest so far, and have not ended.
        where = replace(where, valid=(_END_OF_TIME, times.to_micros(page[-1].valid_from)))
    return [*found.values()][:most]
