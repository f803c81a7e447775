"""The event stream."""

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
_COMMENT_SECS = 15

router = APIRouter(tags=["daemon"])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


_EVENTS = streams(Event, EventStream.media_type, "An endless stream. The schema is that of each event's `data`.")


@router.get("/events", response_class=EventStream, responses=_EVENTS)
def events(castle: Client, request: Request) -> EventStream:
    """Server-sent events for what any process changes: `open` first, then `job`, `drawer`, `wing`,
    `room` and `trigger`, or `resync` if some were missed. They hold ids, never text."""
    return EventStream(_frames(castle, castle.changes()[1], request.app.state.stopping))


async def _frames(castle: Castle, position: int, stopping: threading.Event) -> AsyncIterator[str]:
    yield _frame({"kind": "open"})
    spoke = time.monotonic()
    with suppress(MemcastleError):  # The client connects again, and is then told what is wrong.
        while not stopping.is_set():
            changes, position = await asyncio.to_thread(castle.changes, position)
            if changes or time.monotonic() > spoke + _COMMENT_SECS:
                yield "".join(_frame(each.to_json()) for each in changes) or ":\n\n"
                spoke = time.monotonic()
            await asyncio.sleep(_POLL_SECS)


def _frame(data: dict[str, str]) -> str:
    return f"event: {data['kind']}\ndata: {json.dumps(data)}\n\n"
