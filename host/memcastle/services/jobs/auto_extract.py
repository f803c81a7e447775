"""The rule by which a worker extracts from new drawers unasked."""

import time
from collections import defaultdict
from dataclasses import replace

from memcastle.graph.backfill import extractions_of
from memcastle.graph.providers.provider import extractor_names
from memcastle.model import limits
from memcastle.model.extraction import BUILT_IN
from memcastle.model.job_kinds import ExtractJob
from memcastle.model.jobs import AUTO_REQUESTER
from memcastle.model.queries import Filter
from memcastle.palace.optional import GRAPH
from memcastle.services.context import Context
from memcastle.services.jobs.turns import LONGEST_RETRY, POLL_SECS, DrawerChanges, Turn

_PROVIDER_PRIORITY = -limits.PRIORITY
_BUILT_IN_PRIORITY = _PROVIDER_PRIORITY + 1  # It is quick, so jobs that use a model give way to it.
_MAX_DELAY_SECS = 60  # How long drawers that keep changing put a job off.


class AutoExtraction:
    """Queues extract jobs as a worker starts, and whenever drawers have changed and come to rest.

    The built-in extractor and the provider each have their own job, so one that is down holds up nothing. The drawers
    on which either has failed are tried again once an hour.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._drawers = DrawerChanges(context.palace)
        self._settings: object = None
        self._turns: dict[str, Turn] = {}
        """By the name of each extractor."""
        self._next_retry: dict[str, float] = {}
        """By the same names, the monotonic time at which failed drawers are next tried."""
        self._next_poll = 0.0
        self._last_look = time.monotonic()

    def tick(self) -> None:
        """Queue a job for each extractor that is due, once its last one has ended. It is cheap to call often."""
        settings = self._context.config.settings.extraction
        if settings != self._settings:
            self._settings = settings
            self._start_over(extractor_names(settings))
        now = time.monotonic()
        if not self._turns or now < self._next_poll:
            return
        self._next_poll = now + POLL_SECS

        have_drawers_changed = self._drawers.have_changed()
        for name, turn in self._turns.items():
            turn.is_due = turn.is_due or have_drawers_changed or now >= self._next_retry[name]
            turn.follow_job(self._context.palace.jobs, now)
        if have_drawers_changed and now < self._last_look + _MAX_DELAY_SECS:
            return  # A mine may be under way, which a job beside it would slow down.

        self._last_look = now
        for name, turn in self._turns.items():
            if turn.is_ready(now):
                turn.job_id = self._queue_if_needed(name, now)
                turn.is_due = False

    def _start_over(self, names: list[str]) -> None:
        """Make these extractors due at the next poll. A job that is under way is still waited for."""
        if GRAPH.find(self._context.palace) is None:
            return
        earlier = defaultdict(Turn, self._turns)
        self._turns = {name: Turn(job_id=earlier[name].job_id) for name in names}
        self._next_retry = dict.fromkeys(names, 0.0)
        self._next_poll = time.monotonic() + POLL_SECS

    def _queue_if_needed(self, extractor: str, now: float) -> str | None:
        """Queue a job and return its id, unless the extractor has nothing to read."""
        retry = now >= self._next_retry[extractor]
        if retry:
            self._next_retry[extractor] = now + LONGEST_RETRY.total_seconds()
        extractions = extractions_of(self._context.palace)
        ids, _ = extractions.unread(extractor, Filter(), 0, 1, with_failed=retry)
        if not ids:
            return None
        priority = _BUILT_IN_PRIORITY if extractor == BUILT_IN else _PROVIDER_PRIORITY
        context = replace(self._context, requested_by=AUTO_REQUESTER)
        return context.enqueue(ExtractJob(extractor=extractor, retry=retry), priority).id
