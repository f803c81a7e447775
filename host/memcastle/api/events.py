"""The route that streams what changes in the palace."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from memcastle.api.common import Client
from memcastle.api.responses import streams
from memcastle.api.schemas.system import Event
from memcastle.model.errors import MemcastleError
from memcastle.services.castle import Castle

_POLL_SECS = 0.2
_KEEP_ALIVE_SECS = 15
_KEEP_ALIVE = ":\n\n"  # An empty comment, which clients ignore.

router = APIRouter(tags=["daemon"])


class EventStream(StreamingResponse):
    """A response of server-sent events."""

    media_type = "text/event-stream"


_EVENTS = streams(Event, EventStream.media_type, "An endless stream. The schema is that of each event's `data`.")


@router.get("/events", response_class=EventStream, responses=_EVENTS)
def events(castle: Client, request: Request) -> EventStream:
    """Stream server-sent events for what any process changes.

    `open` comes first, then `job`, `drawer`, `wing`, `room` and `trigger`, or `resync` if some were missed. They hold
    ids, never text.
    """
    _, position = castle.changes()
    return EventStream(_frames(castle, position, request.app.state.stopping))


async def _frames(castle: Castle, position: int, stopping: threading.Event) -> AsyncIterator[str]:
    """Yield the events of the changes after `position`, until the daemon stops."""
    yield _frame({"kind": "open"})
    last_sent = time.monotonic()
    with suppress(MemcastleError):  # The client connects again, and is then told what is wrong.
        while not stopping.is_set():
            changes, position = await asyncio.to_thread(castle.changes, position)
            if changes or time.monotonic() > last_sent + _KEEP_ALIVE_SECS:
                frames = "".join(_frame(change.to_json()) for change in changes)
                yield frames or _KEEP_ALIVE
                last_sent = time.monotonic()
            await asyncio.sleep(_POLL_SECS)


def _frame(data: dict[str, str]) -> str:
    return f"event: {data['kind']}\ndata: {json.dumps(data)}\n\n"
