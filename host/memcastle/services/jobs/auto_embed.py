"""The rule by which a worker embeds new drawers unasked."""

import logging
import time
from datetime import timedelta

from memcastle.config.settings import EmbeddingsTable
from memcastle.embedding.embedder import model_fingerprint
from memcastle.embedding.providers import missing_runtime
from memcastle.model import limits
from memcastle.model.job_kinds import EmbedJob
from memcastle.model.jobs import FINISHED
from memcastle.model.queries import Filter
from memcastle.model.schedules import backoff_delay
from memcastle.services.context import Context

log = logging.getLogger(__name__)

_PRIORITY = -limits.PRIORITY
_POLL_SECS = 2
_FIRST_RETRY = timedelta(minutes=1)
_LONGEST_RETRY = timedelta(hours=1)


class AutoEmbedding:
    """Queues an embed job as a worker starts, and whenever drawers have changed.

    After a failure it waits longer each time.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._position: int | None = None  # In the palace's changes.
        self._settings: EmbeddingsTable | None = None
        self._job_id: str | None = None
        self._is_due = True
        self._next_poll = 0.0
        self._failures = 0

    def tick(self) -> None:
        """Queue a job if one is due and the last one has ended. It is cheap to call often."""
        palace = self._context.palace
        settings = self._context.config.settings.embeddings
        if settings != self._settings:
            self._settings = settings
            self._is_due = True
            self._next_poll = 0.0
            self._failures = 0
            error = missing_runtime(settings)
            if error:
                log.warning("nothing will be embedded: %s. %s", error.message, error.help)
                self._next_poll = float("inf")  # Until the settings change, or the worker is started again.
        now = time.monotonic()
        if not settings.is_on or now < self._next_poll:
            return
        self._next_poll = now + _POLL_SECS

        changes, self._position = palace.changes.after(self._position or palace.changes.latest())
        if any(change.kind in ("drawer", "resync") for change in changes):
            self._is_due = True

        last_job = palace.jobs.get(self._job_id) if self._job_id else None
        if last_job:
            if last_job.status not in FINISHED:
                return
            self._job_id = None
            if last_job.status == "failed":
                self._retry_later()
                return
            self._failures = 0

        if self._is_due and palace.drawers.newest(Filter(historical=True), 1):
            job = self._context.enqueue(EmbedJob(model=model_fingerprint(settings)), _PRIORITY)
            self._job_id = job.id
            self._is_due = False

    def _retry_later(self) -> None:
        delay = backoff_delay(_FIRST_RETRY, _LONGEST_RETRY, self._failures)
        self._failures += 1
        self._is_due = True
        self._next_poll += delay.total_seconds()
