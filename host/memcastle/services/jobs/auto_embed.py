"""The rule by which a worker embeds new drawers unasked."""

import time
from datetime import timedelta

from memcastle.config.settings import EmbeddingsTable
from memcastle.embedding.embedder import model_mark
from memcastle.model import limits
from memcastle.model.job_kinds import EmbedJob
from memcastle.model.jobs import FINISHED
from memcastle.model.queries import Filter
from memcastle.model.schedules import backoff_delay
from memcastle.services.context import Context

_PRIORITY = -limits.PRIORITY
_LOOK_SECS = 2
_FIRST_RETRY, _LONGEST_RETRY = timedelta(minutes=1), timedelta(hours=1)


class AutoEmbedding:
    """Queues a job as a worker starts, and whenever drawers have changed. After a failure it waits longer
    each time."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._position: int | None = None
        self._settings: EmbeddingsTable | None = None
        self._job: str | None = None
        self._is_due, self._look_at, self._failures = True, 0.0, 0

    def tick(self) -> None:
        palace, settings = self._context.palace, self._context.config.settings.embeddings
        if settings != self._settings:
            self._settings, self._is_due, self._look_at, self._failures = settings, True, 0, 0
        if not settings.is_on or (now := time.monotonic()) < self._look_at:
            return
        self._look_at = now + _LOOK_SECS
        changes, self._position = palace.changes.after(self._position or palace.changes.latest())
        self._is_due |= any(each.kind in ("drawer", "resync") for each in changes)
        if job := self._job and palace.jobs.get(self._job):
            if job.status not in FINISHED:
                return
            self._job, self._failures = None, self._failures + 1 if job.status == "failed" else 0
            if self._failures:
                self._is_due = True
                self._look_at += backoff_delay(_FIRST_RETRY, _LONGEST_RETRY, self._failures - 1).total_seconds()
                return
        if self._is_due and palace.drawers.newest(Filter(historical=True), 1):
            self._job, self._is_due = self._context.enqueue(EmbedJob(model=model_mark(settings)), _PRIORITY).id, False
