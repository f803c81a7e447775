"""The errors for a reference that fits no thread or several. Each lists the threads that may have been meant."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from memcastle.model import limits
from memcastle.model.errors import InvalidInput, NotFound
from memcastle.model.ids import SHORT_ID_DIGITS, is_short_id
from memcastle.model.reading import Thread, ThreadName
from memcastle.model.slips import one_slip_from
from memcastle.model.text import shorten
from memcastle.palace.backend import Backend
from memcastle.palace.optional import READING, SHORT_IDS
from memcastle.services.short_ids import LISTED_CANDIDATES, ambiguous, listing
from memcastle.services.thread_overview import Overview, overview_of

_HEX_DIGITS = "0123456789abcdef"
_NEAREST = 5
_LEAST_LIKENESS = 0.7
_SHOWN_CHARS = 200  # Of the reference.
_SUBJECT_CHARS = 50
_ISSUE_PAGE = re.compile(r"/([^/]+/[^/]+)/(?:issues|pull)/(\d+)(?:#|$)")
_WAY_OUT = "List the threads with `memcastle timeline`, or find one by its words with `memcastle search`."


def one_for_each_thread(names: Iterable[ThreadName]) -> list[ThreadName]:
    """Return one of the names of each thread, in the order in which the threads first come."""
    return list({name.key: name for name in names}.values())


def ambiguous_thread(palace: Backend, reference: str, threads: Sequence[ThreadName]) -> InvalidInput:
    """Return the error for a reference that fits all of these threads."""
    candidates = _describe_threads(palace, threads[: LISTED_CANDIDATES + 1])  # One more, for "and more".
    return ambiguous(shorten(reference, _SHOWN_CHARS), "threads", candidates)


def unknown_thread(palace: Backend, reference: str) -> NotFound:
    """Return the error for a reference that fits no thread."""
    shown = shorten(reference, _SHOWN_CHARS)
    by_short_id = _overviews(palace, _mistyped_ids(palace, reference)[:_NEAREST])
    candidates = [_line(overview.thread.short_id, overview.thread) for overview in by_short_id]
    if not candidates:
        candidates = _describe_threads(palace, _alike(palace, shown.lower())[:_NEAREST])
    help = listing("Did you mean one of these?", candidates) if candidates else _WAY_OUT
    return NotFound("palace::thread_not_found", f"no thread is known as {shown!r}", help)


def _mistyped_ids(palace: Backend, reference: str) -> list[str]:
    """Return the drawers whose short id is one slip of the finger away."""
    short_ids = SHORT_IDS.find(palace)
    if short_ids is None or abs(len(reference) - SHORT_ID_DIGITS) > 1:
        return []
    slips = one_slip_from(reference.lower(), _HEX_DIGITS)
    spellings = {typed for typed in slips if len(typed) == SHORT_ID_DIGITS and is_short_id(typed)}
    return [id for spelling in sorted(spellings) for id in short_ids.drawers(spelling)]


def _alike(palace: Backend, reference: str) -> list[ThreadName]:
    """Return the threads whose id or address holds the reference, or else is spelt nearly like it."""
    reading = READING.require(palace, "find a thread")
    holding = reading.names(reference, limits.THREAD_NAMES)
    if holding:
        return one_for_each_thread(holding)
    by_spelling: dict[str, ThreadName] = {}
    for name in reading.names("", limits.THREAD_NAMES):
        for spelling in _spellings(name, like=reference):
            by_spelling.setdefault(spelling.lower(), name)
    nearest = get_close_matches(reference, by_spelling, 2 * _NEAREST, _LEAST_LIKENESS)
    return one_for_each_thread(by_spelling[spelling] for spelling in nearest)


def _spellings(name: ThreadName, like: str) -> list[str]:
    """Return the ways in which a thread may be named, with as many slashes as `like` has."""
    steps = like.count("/") + 1
    issue = _ISSUE_PAGE.search(name.uri or "")
    if issue and "#" in like and "://" not in like:
        spellings = [f"{issue[1]}#{issue[2]}"]
    else:
        spellings = [name.key.id, name.uri or ""]
    return ["/".join(spelling.split("/")[-steps:]) for spelling in spellings]


def _describe_threads(palace: Backend, names: Sequence[ThreadName]) -> list[str]:
    """Return a line for each thread, with the short id of its start."""
    overviews = _overviews(palace, [name.drawer for name in names])
    return [_line(overview.first.short_id, overview.thread) for overview in overviews]


def _overviews(palace: Backend, drawer_ids: Sequence[str]) -> list[Overview]:
    overviews = (overview_of(palace, drawer) for drawer in palace.drawers.many(drawer_ids))
    return [overview for overview in overviews if overview]


def _line(short_id: str, thread: Thread) -> str:
    origin = " ".join((thread.uri or "").split())
    return f"{short_id}  {shorten(thread.subject, _SUBJECT_CHARS)}  {origin}".rstrip()
