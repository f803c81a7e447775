"""An origin that a test can hold, break or rate-limit at any step, and the source that reads it."""

import threading
import time

from support.daemon import eventually
from support.server import Server

SOURCE = """
def identify(self, request):
    return Identity(request.locator or "all", request.locator or "all", "tests", "steps")

def acquire(self, run):
    step = run.cursor or 0
    while text := http.get(f"/{run.identity.locator}/{step}").json():
        if text == "wait":
            yield Unchanged(0)  # So that the page can end.
            continue
        yield Raw(str(step), text, updated_at="2026-01-01")
        yield Checkpoint(step := step + 1)
"""
MANIFEST = """
[locator]
description = "Any name"
[permissions.http]
[triggers.webhook]
description = "Mine when told to"
"""


class Steps:
    def __init__(self, *homes, total=3, seconds=0):
        self.total, self.seconds, self.replies = total, seconds, {}
        self._held_at, self._waiting, self._gate = None, set(), threading.Event()
        self.server = Server(self._answer)
        for home in homes:
            self.install(home)

    def install(self, home):
        home.environ["MEMCASTLE_ENDPOINTS_STEPS"] = self.server.url
        home.add_source(SOURCE, MANIFEST, "steps")

    def hold(self, step):
        self._held_at, self._waiting = step, set()
        self._gate.clear()

    def await_held(self, *names):
        eventually(lambda: {*names} <= self._waiting)

    def release(self):
        self._held_at = None
        self._gate.set()

    def close(self):
        self.release()
        self.server.close()

    def texts(self, *names):
        return sorted(f"{name} step {step}" for name in names for step in range(self.total))

    def _answer(self, request):
        _, name, step = request.path.split("/")
        if int(step) == self._held_at:
            self._waiting.add(name)
            if not self._gate.wait(0.1):
                return 200, "wait"
        time.sleep(self.seconds)
        return self.replies.get((name, int(step))) or (200, f"{name} step {step}" if int(step) < self.total else None)
