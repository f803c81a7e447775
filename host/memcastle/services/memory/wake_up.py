"""What an agent should know as it starts: little enough to read every time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import zip_longest

from memcastle.model import limits, times
from memcastle.model.drawers import Drawer
from memcastle.model.errors import invalid
from memcastle.model.queries import Filter
from memcastle.model.serial import Result
from memcastle.model.turns import with_plain_headings
from memcastle.palace.backend import Backend, Drawers
from memcastle.palace.optional import obeyed_filters
from memcastle.search import filters
from memcastle.search.empty_filters import explain_empty_filters
from memcastle.services.context import Context, read_limit
from memcastle.services.memory import diary
from memcastle.services.memory.checkpoints import PLACES

_PREVIEW_CHARS = 300
_DEFAULT_BYTES = 8_192
_MAX_PAGES = 20  # Of drawers, in the search for conversations.
_END_OF_TIME = 1 << 62


@dataclass(frozen=True, slots=True)
class Conversation(Result):
    """A recent conversation, shown by the start of its latest part."""

    drawer: str
    """The id under which all of that part can be read."""
    title: str | None
    source: str | None
    uri: str | None
    at: datetime
    preview: str


@dataclass(frozen=True, slots=True)
class WakeUp(Result):
    """What an agent should know as it starts. Each list has the newest first."""

    project: str | None
    diary: Drawer | None
    """The agent's last entry."""
    recent_highlights: list[Drawer]
    """What checkpoints have saved."""
    recent_notes: list[Drawer]
    recent_conversations: list[Conversation]
    omitted: int
    """How many more would have been given, but for `max_bytes`."""
    generated_at: datetime
    notices: list[str] = field(default_factory=list)
    """Why there is nothing, if the project that was named does not exist."""


def wake_up(
    context: Context, agent: str | None, wing: str | None, project: str | None, max_items: int, max_bytes: int
) -> WakeUp:
    """Return the agent's last diary entry and the newest checkpoints, notes and conversations, within `max_bytes`."""
    if max_bytes < 0:
        raise invalid("`max_bytes` is negative", "Give a number of bytes, such as 8192.")
    palace = context.readable_palace()
    drawers = palace.drawers
    limit = read_limit(max_items, 10)
    scope = filters.checked(Filter(wing=wing, project=project or context.project))

    entries: Sequence[Drawer] = []
    if agent is not None and wing:
        entries = diary.Diary(context).read(agent, wing, 1)
    highlights = _highlights(palace, scope, limit)
    if scope.project:
        scope = replace(scope, wing=None)  # A project's notes and conversations lie in many wings.
    notes = drawers.newest(replace(scope, source_kind="note"), limit)
    notes = [note for note in notes if note not in highlights]
    conversations = _conversations(drawers, replace(scope, source_kind="transcript"), limit)

    # The lists take turns, so that a long one cannot crowd out the others.
    wanted: list[Drawer | Conversation] = list(entries)
    for turn in zip_longest(highlights, notes, conversations):
        wanted += [item for item in turn if item is not None]
    kept = _fit(wanted, max_bytes or _DEFAULT_BYTES)
    notices = []
    if project and not (notes or conversations):
        notices = list(explain_empty_filters(context.palace, Filter(project=scope.project)))
    return WakeUp(
        project=scope.project,
        diary=next((entry for entry in entries if entry in kept), None),
        recent_highlights=[highlight for highlight in highlights if highlight in kept],
        recent_notes=[note for note in notes if note in kept],
        recent_conversations=[conversation for conversation in conversations if conversation in kept],
        omitted=len(wanted) - len(kept),
        generated_at=datetime.now(UTC),
        notices=notices,
    )


def _fit(wanted: list[Drawer | Conversation], max_bytes: int) -> list[Drawer | Conversation]:
    """Return the items whose texts fit, in order. One that is too large is passed over, and the next is tried."""
    kept = []
    bytes_left = max_bytes
    for item in wanted:
        text = item.content if isinstance(item, Drawer) else f"{item.title or ''}{item.preview}"
        size = len(text.encode())
        if size <= bytes_left:
            bytes_left -= size
            kept.append(item)
    return kept


def _highlights(palace: Backend, scope: Filter, limit: int) -> list[Drawer]:
    """Return the newest checkpoints of the project and of no project, in the wing and in the destinations' own.

    Each place is asked apart, so that a busy project cannot hide a quiet one's.
    """
    wings = {scope.wing} | {wing for wing, _ in PLACES.values()}
    projects = [Filter()]
    if scope.project:
        projects = [Filter(project=scope.project), Filter(projectless="projectless" in obeyed_filters(palace))]
    found: dict[str, Drawer] = {}
    for wing in wings:
        for project in projects:
            where = replace(project, wing=wing, checkpointed=True)
            newest = palace.drawers.newest(where, limit + 1)
            if len(newest) > limit and not _leaves_enough(newest, scope.project):
                newest = palace.drawers.newest(where, limits.RESULTS)
            found.update({drawer.id: drawer for drawer in newest if _is_highlight(drawer, scope.project)})
    return sorted(found.values(), key=lambda drawer: (drawer.valid_from, drawer.id), reverse=True)[:limit]


def _leaves_enough(newest: list[Drawer], project: str | None) -> bool:
    """Return whether all but the last of a list are highlights, and newer than whatever follows them."""
    *wanted, following = newest
    return all(_is_highlight(drawer, project) and drawer.valid_from > following.valid_from for drawer in wanted)


def _is_highlight(drawer: Drawer, project: str | None) -> bool:
    """Return whether a checkpoint is neither in an agent's own diary nor of another project."""
    if drawer.room_name == diary.ROOM and drawer.source.agent:
        return False
    if project and drawer.project:
        return drawer.project.lower() == project.lower()
    return True


def _conversations(drawers: Drawers, where: Filter, limit: int) -> list[Conversation]:
    """Return the newest conversations. It reads several pages, since a long one can fill many with its drawers."""
    found: dict[str, Conversation] = {}
    for _ in range(_MAX_PAGES):
        page = drawers.newest(where, limits.RESULTS)
        for drawer in page:
            origin = drawer.source.origin
            if origin is None:
                continue
            key = drawer.source.uri or origin.document
            if key not in found:
                found[key] = Conversation(
                    drawer=drawer.id,
                    title=origin.title,
                    source=origin.source,
                    uri=drawer.source.uri,
                    at=drawer.valid_from,
                    preview=_preview(drawer),
                )
        if len(found) >= limit or len(page) < limits.RESULTS:
            break
        # Next come the drawers that began before the oldest so far, and have not ended.
        where = replace(where, valid=(_END_OF_TIME, times.to_micros(page[-1].valid_from)))
    return list(found.values())[:limit]


def _preview(drawer: Drawer) -> str:
    """Return the start of a part of a conversation as one line, such as `user: Why? assistant: Because`."""
    return replace(drawer, content=with_plain_headings(drawer.content)).preview(_PREVIEW_CHARS)
