"""Work out which thread a reference names: an id, a session, a URL, an issue's number or a path."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

from memcastle.model import limits
from memcastle.model.addresses import Address
from memcastle.model.drawers import Drawer, page_of
from memcastle.model.errors import InvalidInput, NotFound, invalid
from memcastle.model.ids import SHORT_ID_DIGITS, is_short_id
from memcastle.model.names import is_uuid
from memcastle.model.reading import ThreadName
from memcastle.model.text import storable
from memcastle.palace.optional import MEMORIES, READING
from memcastle.services.context import Context
from memcastle.services.memory.drawers import Drawers
from memcastle.services.memory.memory_references import find_memory
from memcastle.services.reading.candidates import ambiguous_thread, one_for_each_thread, unknown_thread
from memcastle.services.short_ids import drawer_by_short_id

_ISSUE = re.compile(r"(?:(?P<repository>(?:[\w.-]+/)?[\w.-]+)?#)?(?P<number>\d+)")  # A shell drops a bare `#42`.
_ISSUE_PAGE = re.compile(r"https?://(?P<place>[^?#]+)/(?:issues|pull)/(?P<number>\d+)(?:[/?#].*)?", re.IGNORECASE)
_PATH_AND_LINE = re.compile(r"(?P<path>.+?):(?P<line>\d{1,9})(?:[:-]\d+)?")  # As hits and compilers write it.
_PATH_AND_PAGE = re.compile(r"(?P<path>.+)#page=(?P<page>\d{1,9})")


class Spot(NamedTuple):
    """Where in a thread a reference points."""

    drawer: Drawer
    names: Literal["drawer", "document", "thread"]
    """Whether the reference names the drawer itself, or only what the drawer is part of."""
    line: int | None = None
    """A line of the file, which may lie in another of its drawers."""


def find_spot(context: Context, reference: str) -> Spot:
    """Return what a reference points to, or raise an error that lists the nearest threads."""
    text = storable(reference).strip()
    if not text or len(text) > limits.ID_CHARS:
        help = "Give a short id from `memcastle search` or `memcastle timeline`, a session's id, a URL or a path."
        raise invalid("the reference is empty or too long", help)
    finder = _Finder(context, text)
    spot = finder.drawer() or finder.thread() or finder.line_of_file() or finder.page_of_file()
    spot = spot or finder.named_drawer() or finder.memory()
    if spot is None:
        raise unknown_thread(context.palace, text)
    return spot


class _Finder:
    """Tries each meaning of one reference. A meaning that fits several threads raises."""

    def __init__(self, context: Context, text: str) -> None:
        self._context = context
        self._palace = context.readable_palace()
        self._text = text

    def drawer(self) -> Spot | None:
        """Take the reference for a drawer's id or short id."""
        found = None
        if is_uuid(self._text):
            found = self._palace.drawers.get(self._text.lower())
        elif is_short_id(self._text):
            found = drawer_by_short_id(self._palace, self._text)
        return Spot(found, "drawer") if found else None

    def thread(self) -> Spot | None:
        """Take the reference for a URL, an issue's number, a thread's id or a path."""
        text = self._text
        if "://" in text:
            return self._at_url()
        issue = _ISSUE.fullmatch(text)
        names = self._of_issue(issue["repository"] or "", issue["number"]) if issue else []
        return self._only(names or self._at_local_path(text) or self._by_id_or_path(text))

    def line_of_file(self) -> Spot | None:
        """Take the reference for `path:line`."""
        match = _PATH_AND_LINE.fullmatch(self._text)
        if match is None:
            return None
        spot = self._only(self._at_local_path(match["path"]) or self._by_id_or_path(match["path"]))
        return spot._replace(line=int(match["line"])) if spot else None

    def page_of_file(self) -> Spot | None:
        """Take the reference for `path#page=3`. A page that has no text stands for the whole file."""
        match = _PATH_AND_PAGE.fullmatch(self._text)
        if match is None:
            return None
        spot = self._only(self._at_local_path(match["path"]) or self._by_id_or_path(match["path"]))
        if spot is None:
            return None
        page = int(match["page"])
        ids = READING.require(self._palace, "read a thread").drawer_ids(spot.drawer.id, 0, page)
        on_page = [drawer for drawer in self._palace.drawers.many(list(ids)) if page_of(drawer) == page]
        return Spot(on_page[0], "document") if on_page else spot

    def named_drawer(self) -> Spot | None:
        """Take the reference for `wing/room/name`."""
        with suppress(NotFound, InvalidInput):
            drawer = Drawers(self._context).get(self._text)
            return Spot(drawer, "thread" if drawer.source.origin and drawer.name else "drawer")
        return None

    def memory(self) -> Spot | None:
        """Take the reference for the name of a memory."""
        if MEMORIES.find(self._palace):
            with suppress(NotFound):
                return Spot(find_memory(self._context, self._text), "drawer")
        return None

    def _at_url(self) -> Spot | None:
        """Find the document that has this address or, failing that, the thread of its page."""
        address = Address.parse(self._text).loosened()
        as_typed = self._only(_having(self._names_near(self._text), lambda uri: uri == self._text))
        if as_typed:
            return as_typed._replace(names="document") if address.fragment else as_typed
        last_step = Address.parse(self._text).segments[-1]
        # An address may be stored with or without percent signs, so only a plain step can narrow the search.
        nearby = self._names(last_step if re.fullmatch(r"[A-Za-z0-9_.-]+", last_step) else address.host)
        exact = _having(nearby, lambda uri: Address.parse(uri).loosened() == address)
        if exact:
            spot = self._only(exact)
            return spot._replace(names="document") if spot and address.fragment else spot
        page = address._replace(query=(), fragment=())
        on_page = _having(nearby, lambda uri: Address.parse(uri).loosened()._replace(fragment=()) == page)
        issue = _ISSUE_PAGE.fullmatch(self._text)
        if issue and not on_page:
            on_page = self._of_issue(issue["place"], issue["number"])
        return self._only(on_page)

    def _of_issue(self, repository: str, number: str) -> list[ThreadName]:
        """Return the issues and pull requests of this number, in the repositories whose addresses end that way."""
        start = f"/{repository.lower()}" if repository else ""
        endings = (f"{start}/issues/{number}", f"{start}/pull/{number}")
        nearby = self._names_near(f"/{number}")
        return _having(nearby, lambda uri: "://" in uri and uri.lower().partition("#")[0].endswith(endings))

    def _at_local_path(self, typed: str) -> list[ThreadName]:
        """Return the threads of the file that a path leads to from the working folder."""
        folder = self._context.working_folder
        if typed.startswith("~/"):
            path = f"{self._context.config.folders.home}{typed[1:]}"
        elif folder or typed.startswith("/"):
            path = os.path.join(folder or "", typed)
        else:
            return []
        if "/" not in typed and not os.path.lexists(path):
            return []  # Most likely it is a session's id, so the palace is spared a search.
        real_path = os.path.realpath(path)
        return _having(self._names_near(real_path), lambda uri: uri == real_path)

    def _by_id_or_path(self, typed: str) -> list[ThreadName]:
        """Return the threads that have this id, or else a path that ends this way, or else an id that starts so."""
        lower = typed.lower()
        nearby = self._names_near(typed)
        ending = typed if typed.startswith("/") else f"/{typed}"
        is_long_enough = len(typed) >= SHORT_ID_DIGITS and "/" not in typed
        return (
            [name for name in nearby if name.key.id == typed]
            or _having(nearby, lambda uri: uri.endswith(ending))
            or [name for name in nearby if name.key.id.lower() == lower]
            or _having(nearby, lambda uri: uri.lower().endswith(ending.lower()))
            or [name for name in nearby if is_long_enough and name.key.id.lower().startswith(lower)]
        )

    def _names(self, text: str) -> list[ThreadName]:
        return READING.require(self._palace, "find a thread").names(text, limits.THREAD_NAMES)

    def _names_near(self, text: str) -> list[ThreadName]:
        return READING.require(self._palace, "find a thread").names_near(text, limits.THREAD_NAMES)

    def _only(self, names: list[ThreadName]) -> Spot | None:
        """Return the one thread that these names are of, if there is any."""
        threads = one_for_each_thread(names)
        if len(threads) > 1:
            raise ambiguous_thread(self._palace, self._text, threads)
        drawer = self._palace.drawers.get(threads[0].drawer) if threads else None
        return Spot(drawer, "thread") if drawer else None


def _having(names: list[ThreadName], is_wanted: Callable[[str], bool]) -> list[ThreadName]:
    """Return the names that have an address, and one that is wanted."""
    return [name for name in names if name.uri and is_wanted(name.uri)]
