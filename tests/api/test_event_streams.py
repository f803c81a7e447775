"""Many event streams at once."""

import asyncio
import re
import threading

from memcastle import Castle
from memcastle.api.app import make_api

SCOPE = {"type": "http", "method": "GET", "path": "/api/events", "query_string": b"", "headers": []}


class Stream:
    """A client of the app, which reads only while `reading` is set."""

    def __init__(self, app):
        self.text = ""
        self.reading = asyncio.Event()
        self.reading.set()
        self.task = asyncio.create_task(app(dict(SCOPE), asyncio.Event().wait, self._take))

    async def _take(self, message):
        await self.reading.wait()
        self.text += message.get("body", b"").decode()

    @property
    def drawers(self):
        return re.findall(r'"kind": "drawer".*"id": "(.*)"', self.text)


async def until(check):
    async with asyncio.timeout(30):
        while not check():
            await asyncio.sleep(0.01)


def test_streams_share_their_polls_and_each_gets_every_change_once(home, monkeypatch):
    polls = []
    changes = Castle.changes
    monkeypatch.setattr(Castle, "changes", lambda self, after=None: polls.append(after) or changes(self, after))
    castle, stopping, written = home.castle, threading.Event(), []

    async def write_and_await(streams):
        written.append(castle.note(f"note {len(written)}", wing="work").drawer.id)
        await until(lambda: all(written[-1] in stream.drawers for stream in streams))

    async def scenario():
        app = make_api(castle, stopping)
        slow, *prompt = streams = [Stream(app) for _ in range(50)]
        await until(lambda: all("open" in stream.text for stream in streams))
        slow.reading.clear()
        polls.clear()
        for _ in range(3):
            await write_and_await(prompt)
        assert len(polls) < len(streams)

        late = Stream(app)
        await until(lambda: "open" in late.text)
        slow.reading.set()
        await write_and_await([*streams, late])
        assert all(stream.drawers == written for stream in streams)
        assert late.drawers == written[-1:]
        stopping.set()
        await until(lambda: all(stream.task.done() for stream in [*streams, late]))

    asyncio.run(scenario())


def test_a_stream_that_opens_after_the_last_has_closed_hears_changes(home, daemon):
    api = daemon().api
    for number in range(2):
        with api.stream("GET", "/events") as response:
            lines = response.iter_lines()
            assert next(lines) == "event: open"
            drawer = home.castle.note(f"note {number}", wing="work").drawer
            assert any(drawer.id in line for line in lines)
