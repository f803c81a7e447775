"""The steps of a first run, for any front end that leads a new user through one."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from memcastle.automation.triggers import Trigger
from memcastle.model.errors import Conflict, MemcastleError, has_code
from memcastle.model.events import Observer
from memcastle.model.jobs import Job
from memcastle.model.serial import Result, to_json

if TYPE_CHECKING:
    from memcastle.services.castle import Castle

_POLL_EVERY = "15m"
_RECENT_DRAWERS = 20
_QUERY_WORDS = 3
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_FALLBACK_QUERY = "what did we decide"


@dataclass(frozen=True, slots=True)
class FirstMine(Result):
    """How the first run of a source went: its completed job, or the error that stopped it."""

    source: str
    job: Job | None = None
    error: MemcastleError | None = None

    def to_json(self) -> dict[str, Any]:
        if self.error:
            return {"source": self.source, **self.error.to_json()}
        return {"source": self.source, "job": to_json(self.job)}


class Setup:
    """Fill a palace from what `castle.sources.discover()` finds. Ask the user before each step."""

    def __init__(self, castle: "Castle") -> None:
        self._castle = castle

    def mine(self, source: str, *, observer: Observer | None = None) -> FirstMine:
        """Enable a source and mine its default place. An error is returned, so that it stops no other source."""
        try:
            self._castle.sources.enable(source)
            return FirstMine(source, job=self._castle.mine(source, observer=observer))
        except MemcastleError as error:
            return FirstMine(source, error=error)

    def keep_fresh(self, source: str) -> list[Trigger]:
        """Save a miner of the source's default place, with a watch or, if it cannot be watched, a poll."""
        try:
            return self._castle.keep_fresh(source, watch=True)
        except Conflict as error:
            if not has_code(error, "trigger::not_activatable"):
                raise
        return self._castle.keep_fresh(source, every=_POLL_EVERY)

    def suggest_query(self) -> str:
        """Return a first search that is sure to find something: the longest words of a recent title."""
        words: list[str] = []
        for drawer in self._castle.drawers.list(limit=_RECENT_DRAWERS):
            origin = drawer.source.origin
            found = _LONG_WORD.findall(origin.title or "") if origin else []
            if len(found) > len(words):
                words = found
            if len(words) >= _QUERY_WORDS:
                break
        longest = sorted(words, key=len)[-_QUERY_WORDS:]
        in_order = [word for word in dict.fromkeys(words) if word in longest]
        return " ".join(in_order) or _FALLBACK_QUERY
