"""Play a coding agent that runs its hooks."""

import json
import os
from unittest import mock

from memcastle.model.agents import AGENTS
from memcastle.private_files import is_locked
from memcastle.services.health.hook_check import check_hooks
from memcastle.services.hooks.hook import Hook
from memcastle.services.hooks.mining import mine_session
from memcastle.services.hooks.spool import Session
from support.daemon import eventually


class Agent:
    """It works in the project `rocket`."""

    def __init__(self, home, id="claude-code", session="s1"):
        self.home, self.id, self.session = home, id, session
        self.project = home.write({".git/HEAD": ""}, "rocket")
        self.state = home.path / ".local/state/memcastle/hooks"

    def event(self, moment, **fields):
        """What it sends."""
        sent = {"hook_event_name": AGENTS[self.id].events[moment], "transcript_path": None}
        if self.id == "cursor":
            sent |= {"conversation_id": self.session, "workspace_roots": [str(self.project)]}
        else:
            sent |= {"session_id": self.session, "cwd": str(self.project)}
        return json.dumps(sent | fields, default=str).encode()

    def send(self, moment, *flags, **fields):
        """The reply, or `None`."""
        status, out, _ = self.home.run("hook", self.id, *flags, stdin=self.event(moment, **fields))
        assert status == 0
        return json.loads(out) if out else None

    def start(self, *flags, **fields):
        """What is injected."""
        return _context(self.send("start", *flags, **fields))

    def prompt(self, text, **fields):
        return _context(self.send("prompt", "--recall", prompt=text, **fields))

    def mine(self, transcript=""):
        """Do in this process what the worker does for one request, and return all the palace's texts."""
        with mock.patch.dict(os.environ, self.home.environ, clear=True):
            mine_session(Hook(AGENTS[self.id], None, None), Session(self.session, str(transcript)))
        return self.home.texts()

    def wait_for_workers(self):
        eventually(lambda: not any(map(is_locked, self.state.glob("spools/*/worker.lock"))))

    def complaints(self):
        """What `doctor` says of hooks."""
        return [finding.summary for finding in check_hooks(self.home.castle._context)]


def _context(reply):
    return reply["hookSpecificOutput"]["additionalContext"] if reply else ""
