"""The terminal interface on a real palace, under Textual's pilot, seen as its user sees it."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from memcastle import Castle
from memcastle.tui.app import CastleApp
from memcastle.tui.logged_jobs import REQUESTER, LoggedJobs
from support import forking

PATIENCE_SECS = 60


class Screen:
    def __init__(self, pilot, castle):
        self.pilot, self.app, self.castle = pilot, pilot.app, castle
        self.stopped = None
        """The jobs that quitting has stopped."""

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def segments(self):
        return [segment for strip in self.strips for segment in strip]

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.strips)

    @property
    def footer(self):
        return self.text.splitlines()[-1]

    @property
    def chosen(self):
        """The lines of the list that have the cursor's bar."""
        return "\n".join(line.partition("│")[0] for line in self.text.splitlines() if line.startswith("▌"))

    @property
    def pane(self):
        """What is beside the list."""
        left = self.app.view.pane.region.x
        return "\n".join(strip.crop(left).text for strip in self.strips)

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def press_at_once(self, *keys):
        """As when keys arrive in one packet, with no time to act on each before the next."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await self.pilot.pause()

    async def paste(self, text):
        """Quicker than a key for each letter."""
        await self.pilot.pause(0)
        self.app.post_message(events.Paste(text))
        await self.pilot.pause(0)

    async def answer(self, text):
        """Wait for a prompt, and replace what is in it."""
        await self.until(lambda: "esc Leave" in self.footer and len(self.app.screen_stack) > 1)
        await self.press("ctrl+u")
        await self.paste(text)
        await self.press("enter")

    async def until(self, check):
        deadline = time.monotonic() + PATIENCE_SECS
        while not (answer := check()):
            assert time.monotonic() < deadline, f"it never happened. The screen:\n{self.text}"
            await asyncio.sleep(0.02)
        return answer

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def loses(self, text):
        await self.until(lambda: text not in self.text)

    async def offers(self, key):
        await self.until(lambda: key in self.footer)

    async def job_is(self, status):
        await self.until(lambda: self.chosen.startswith(f"▌ {status}"))


@asynccontextmanager
async def tui(home, size=(140, 40), view=None, mode=None):
    """`view` is the digit of the view to go to."""
    forking.start_server()
    with Castle(environ=home.environ, mode=mode, requested_by=REQUESTER) as castle:
        own_jobs = LoggedJobs(castle)
        async with CastleApp(castle, own_jobs).run_test(size=size) as pilot:
            screen = Screen(pilot, castle)
            try:
                if view:
                    await screen.press("escape", view)
                yield screen
                assert "This is a bug" not in screen.text
            finally:
                if screen.app.return_code is None:
                    screen.app.exit()
                screen.stopped = own_jobs.close()
