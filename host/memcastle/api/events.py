"""The route that streams what changes in the palace."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from memcastle.api.common import Client
from memcastle.api.responses import streams
from memcastle.api.schemas.system import Event
from memcastle.model.changes import Change
from memcastle.model.errors import MemcastleError
from memcastle.services.castle import Castle

_POLL_SECS = 0.2
_STALLED_SECS = 5
_KEEP_ALIVE_SECS = 15
_KEEP_ALIVE = ":\n\n"  # An empty comment, which clients ignore.

router = APIRouter(tags=["daemon"])


class EventStream(StreamingResponse):
    """A response of server-sent events."""

    media_type = "text/event-stream"


class ChangeFeed:
    """Polls the palace for all the open streams at once, and only while there are any."""

    def __init__(self, castle: Castle, stopping: threading.Event) -> None:
        self._castle = castle
        self._stopping = stopping
        self._listeners: set[asyncio.Event] = set()
        self._poller: asyncio.Task[None] | None = None
        self._answered_at = 0.0
        # The last poll that found something: the position that it asked from, the changes, and the position after.
        self._start: int | None = None
        self._changes: list[Change] = []
        self._end = 0

    @property
    def is_running(self) -> bool:
        """False once the daemon is stopping, or the palace could not be read."""
        return self._poller is not None

    @property
    def is_stalled(self) -> bool:
        """Whether a poll has long been waiting for the palace, as it does for a minute while a database is away."""
        return self.is_running and time.monotonic() - self._answered_at > _STALLED_SECS

    @contextmanager
    def listening(self, position: int) -> Iterator[asyncio.Event]:
        """Yield an event that is set whenever there may be changes after `position`, and when the feed ends."""
        news = asyncio.Event()
        self._listeners.add(news)
        if self._poller is None:
            self._start = None
            self._end = position
            self._answered_at = time.monotonic()
            self._poller = asyncio.create_task(self._poll())
        elif position != self._end:
            news.set()
        try:
            yield news
        finally:
            self._listeners.remove(news)

    async def after(self, position: int) -> tuple[list[Change], int]:
        """Return what `Castle.changes` does. Only a stream that is out of step with the others reads the palace."""
        if position == self._start:
            return self._changes, self._end
        return await asyncio.to_thread(self._castle.changes, position)

    async def _poll(self) -> None:
        try:
            with suppress(MemcastleError):  # The clients connect again, and are then told what is wrong.
                while self._listeners and not self._stopping.is_set():
                    changes, end = await asyncio.to_thread(self._castle.changes, self._end)
                    self._answered_at = time.monotonic()
                    if changes:
                        self._start = self._end
                        self._changes = changes
                        self._end = end
                        self._wake_listeners()
                    await asyncio.sleep(_POLL_SECS)
        finally:
            self._poller = None
            self._wake_listeners()

    def _wake_listeners(self) -> None:
        for news in self._listeners:
            news.set()


_EVENTS = streams(Event, EventStream.media_type, "An endless stream. The schema is that of each event's `data`.")


@router.get("/events", response_class=EventStream, responses=_EVENTS)
def events(castle: Client, request: Request) -> EventStream:
    """Stream server-sent events for what any process changes.

    `open` comes first, then `job`, `drawer`, `wing`, `room` and `trigger`, or `resync` if some were missed. They hold
    ids, never text.
    """
    _, position = castle.changes()  # This also refuses a client whose mode forbids reading.
    return EventStream(frames(request.app.state.change_feed, position))


async def frames(feed: ChangeFeed, position: int) -> AsyncGenerator[str, None]:
    """Yield the events of the changes after `position`, until the feed ends."""
    yield _frame({"kind": "open"})
    with suppress(MemcastleError), feed.listening(position) as news:
        while feed.is_running:
            try:
                await asyncio.wait_for(news.wait(), _KEEP_ALIVE_SECS)
            except TimeoutError:
                yield _KEEP_ALIVE
                continue
            news.clear()
            changes, position = await feed.after(position)
            if changes:
                yield "".join(_frame(change.to_json()) for change in changes)


def _frame(data: dict[str, str]) -> str:
    return f"event: {data['kind']}\ndata: {json.dumps(data)}\n\n"
