"""The job that embeds drawers, and the rule by which a worker starts one unasked."""

import hashlib
import time
from contextlib import closing
from typing import Any

from memcastle.config.settings import EmbeddingsTable
from memcastle.model import limits
from memcastle.model.errors import invalid
from memcastle.model.events import Observer
from memcastle.model.jobs import Deferred, Job, JobFilter, Progress, new_job, route
from memcastle.model.queries import Filter
from memcastle.model.text import count
from memcastle.palace.lease import Lease
from memcastle.search.embedding.embedder import Embedder, check_sizes, model_name, open_embedder
from memcastle.search.embedding.filling import PROBE, Filling
from memcastle.services.context import Context
from memcastle.services.hierarchy import Wings

_REFRESHES = ("missing", "stale", "all")
_PRIORITY = -limits.PRIORITY
_TURN_SECS = 20
_LOOK_SECS = 2
_FIRST_RETRY_SECS, _LONGEST_RETRY_SECS = 60, 3_600


def embed(context: Context, wing: str | None, refresh: str, detach: bool, observer: Observer) -> Job:
    context.to_write()
    if (refresh := refresh.strip().lower()) not in _REFRESHES:
        raise invalid(f"{refresh[:80]!r} is not a way to refresh", f"They are: {', '.join(_REFRESHES)}.")
    open_embedder(context.config).close()  # What is not set up leaves no job behind.
    kind = _kind(context.config.settings.embeddings, wing and Wings(context).get(wing).name, refresh)
    if detach:
        return context.enqueue(kind)
    job = new_job(kind, context.requested_by, background=False)
    return context.run_now(job, lambda lease: work(context, lease, observer))


def work(context: Context, lease: Lease, observer: Observer) -> None:
    palace, settings, job = context.palace, context.config.settings.embeddings, lease.job
    where, began = Filter(wing=job.kind["wing"], historical=True), time.monotonic()
    earlier = job.result or {}
    lease.result = {"model": model_name(settings), "drawers": 0, "passages": 0, "embedded": 0, "refused": 0} | earlier

    def on_progress(progress: Progress) -> None:
        observer.progress(progress)
        if job.background and time.monotonic() > began + _TURN_SECS and _holds_others_up(context, job):
            raise Deferred(1, "giving way to other jobs", is_rate_limit=False)

    if not palace.drawers.newest(where, 1):
        return
    with closing(open_embedder(context.config, is_background=job.background)) as embedder:
        embedder.prepare(observer.notice)
        if job.kind["refresh"] != "missing" and not earlier.get("refreshed"):
            _drop(context, embedder, where, is_all=job.kind["refresh"] == "all")
            lease.result["refreshed"] = True
        filling = Filling(palace, embedder, settings, lease)
        try:
            filling.run(where, on_progress)
            if refused := filling.counts["refused"]:
                observer.log("warning", f"the provider refused {count(refused, 'passage')}, which only words will find")
        finally:
            lease.result |= {name: done + earlier.get(name, 0) for name, done in filling.counts.items()}


def route_of(settings: EmbeddingsTable) -> str:
    return route("embed", _kind(settings)["model"])


def _kind(settings: EmbeddingsTable, wing: str | None = None, refresh: str = "missing") -> dict[str, Any]:
    """`model` tells workers whether their settings would give the same vectors."""
    deciding = {"provider", "model", "file", "pooling", "url", "command", "passage_prefix", "dimensions"}
    mark = hashlib.sha256(settings.model_dump_json(include=deciding).encode()).hexdigest()[:8]
    return {"type": "embed", "model": f"{model_name(settings)} {mark}", "wing": wing, "refresh": refresh}


def _drop(context: Context, embedder: Embedder, where: Filter, *, is_all: bool) -> None:
    # Nothing is thrown away for a provider that does not work.
    check_sizes(embedder.embed([PROBE]), context.config.settings.embeddings.dimensions)
    for space in context.palace.vectors.spaces():
        if is_all or space.id != embedder.space:
            context.palace.vectors.drop(space.id, where)


def _holds_others_up(context: Context, job: Job) -> bool:
    if context.config.settings.jobs.workers > 1:
        return False
    waiting = context.palace.jobs.newest(JobFilter(("queued",)))
    return any(each.priority > job.priority and not each.not_before for each in waiting)


class Embedding:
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
            if job.status in ("queued", "running", "paused"):
                return
            self._job, self._failures = None, self._failures + 1 if job.status == "failed" else 0
            if self._failures:
                self._is_due = True
                self._look_at += min(_FIRST_RETRY_SECS * 2 ** min(self._failures - 1, 10), _LONGEST_RETRY_SECS)
                return
        if self._is_due and palace.drawers.newest(Filter(historical=True), 1):
            self._job, self._is_due = self._context.enqueue(_kind(settings), _PRIORITY).id, False
