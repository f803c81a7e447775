"""The browsers that are signed in.

A session has two secrets. One is in a cookie. A browser sends a host's cookies to all of its ports, so the other is a
key in the address of every page, and the cookie is confined to that path. Neither is of any use alone.
"""

import secrets
from dataclasses import dataclass

from memcastle.config.passes import Passes
from memcastle.model import limits
from memcastle.web.links import BASE

COOKIE = "memcastle_session"


@dataclass
class Session:
    """One signed-in browser."""

    key: str
    cookie: str
    granted_mode: str
    """The freest mode that it may choose."""
    mode: str
    notice: str = ""
    """What the last form did, which the next page tells."""

    @property
    def root(self) -> str:
        """The path under which its pages are."""
        return f"{BASE}~{self.key}/"


class Sessions:
    """The sessions of one server. They end with it, so that whoever takes its port next learns nothing of use."""

    def __init__(self, passes: Passes) -> None:
        self.passes = passes
        self._by_key: dict[str, Session] = {}

    def begin(self, mode: str) -> Session:
        """Return a new session, which may do what `mode` allows."""
        for session in list(self._by_key.values()):
            if not self.is_valid(session):
                self._by_key.pop(session.key, None)
        key = secrets.token_hex(12)
        cookie = self.passes.issue(_purpose(key), mode, limits.WEB_SESSION_SECS)
        session = Session(key, cookie, granted_mode=mode, mode=mode)
        self._by_key[key] = session
        return session

    def find(self, key: str, cookie: str) -> Session | None:
        """Return the session that has both secrets, unless it has ended."""
        session = self._by_key.get(key)
        if session and self.passes.check(_purpose(key), cookie):
            return session
        return None

    def is_valid(self, session: Session) -> bool:
        """Return whether a session has neither expired nor been ended."""
        return self.find(session.key, session.cookie) is not None

    def end(self, session: Session) -> None:
        """Sign a browser out."""
        self.passes.use_up(_purpose(session.key), session.cookie)


def _purpose(key: str) -> str:
    return f"session {key}"
