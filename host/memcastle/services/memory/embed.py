"""The job that embeds drawers."""

import time
from contextlib import closing

from memcastle.embedding.backfill import PROBE, Backfill
from memcastle.embedding.embedder import Embedder, check_sizes, model_mark, model_name
from memcastle.embedding.providers import open_embedder
from memcastle.jobs.lease import Lease
from memcastle.model.errors import invalid
from memcastle.model.events import Observer
from memcastle.model.job_kinds import EmbedJob
from memcastle.model.jobs import Deferred, Job, JobFilter, Progress
from memcastle.model.queries import Filter
from memcastle.model.text import count
from memcastle.services.context import Context
from memcastle.services.memory.hierarchy import Wings

_REFRESHES = ("missing", "stale", "all")
_TURN_SECS = 20


def embed(context: Context, wing: str | None, refresh: str, detach: bool, observer: Observer) -> Job:
    context.writable_palace()
    if (refresh := refresh.strip().lower()) not in _REFRESHES:
        raise invalid(f"{refresh[:80]!r} is not a way to refresh", f"They are: {', '.join(_REFRESHES)}.")
    open_embedder(context.config).close()  # What is not set up leaves no job behind.
    model = model_mark(context.config.settings.embeddings)
    kind = EmbedJob(model=model, wing=wing and Wings(context).get(wing).name, refresh=refresh)
    if detach:
        return context.enqueue(kind)
    return context.run_now(kind, observer)


def run_embed(context: Context, kind: EmbedJob, lease: Lease, observer: Observer) -> None:
    palace, settings, job = context.palace, context.config.settings.embeddings, lease.job
    where, began = Filter(wing=kind.wing, historical=True), time.monotonic()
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
        if kind.refresh != "missing" and not earlier.get("refreshed"):
            _drop(context, embedder, where, is_all=kind.refresh == "all")
            lease.result["refreshed"] = True
        backfill = Backfill(palace, embedder, settings, lease)
        try:
            backfill.run(where, on_progress)
            if refused := backfill.counts["refused"]:
                observer.log("warning", f"the provider refused {count(refused, 'passage')}, which only words will find")
        finally:
            lease.result |= {name: done + earlier.get(name, 0) for name, done in backfill.counts.items()}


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
