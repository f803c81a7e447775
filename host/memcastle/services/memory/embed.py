"""The job that embeds drawers."""

import time
from contextlib import closing

from memcastle.embedding.backfill import PROBE, Backfill
from memcastle.embedding.embedder import Embedder, check_dimensions, model_fingerprint, model_name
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
_TURN_SECS = 20  # How long a background job runs before it gives way to a more urgent one.


def embed(context: Context, wing: str | None, refresh: str, detach: bool, observer: Observer) -> Job:
    """Embed the drawers that lack vectors and return the completed job or, with `detach`, queue the job."""
    context.writable_palace()
    refresh = refresh.strip().lower()
    if refresh not in _REFRESHES:
        raise invalid(f"{refresh[:80]!r} is not a way to refresh", f"They are: {', '.join(_REFRESHES)}.")
    open_embedder(context.config).close()  # Raises now, so that a provider that is not set up leaves no job behind.
    model = model_fingerprint(context.config.settings.embeddings)
    if wing:
        wing = Wings(context).get(wing).name
    kind = EmbedJob(model=model, wing=wing, refresh=refresh)
    if detach:
        return context.enqueue(kind)
    return context.run_now(kind, observer)


def run_embed(context: Context, kind: EmbedJob, lease: Lease, observer: Observer) -> None:
    """Do the work of an embed job. One that is resumed adds to the counts of its earlier attempts."""
    palace = context.palace
    settings = context.config.settings.embeddings
    job = lease.job
    where = Filter(wing=kind.wing, historical=True)
    began = time.monotonic()
    earlier = job.result or {}
    lease.result = {"model": model_name(settings), "drawers": 0, "passages": 0, "embedded": 0, "refused": 0} | earlier

    def on_progress(progress: Progress) -> None:
        observer.progress(progress)
        if job.background and time.monotonic() > began + _TURN_SECS and _holds_others_up(context, job):
            raise Deferred(1, "giving way to other jobs", is_rate_limit=False)

    if not palace.drawers.newest(where, 1):
        return
    with closing(open_embedder(context.config, is_background=job.background, sleep=lease.wait)) as embedder:
        embedder.prepare(observer.notice)
        if kind.refresh != "missing" and not earlier.get("refreshed"):
            _drop_vectors(context, embedder, where, of_all_models=kind.refresh == "all")
            lease.result["refreshed"] = True
        backfill = Backfill(palace, embedder, settings, lease)
        try:
            backfill.run(where, on_progress)
            refused = backfill.counts["refused"]
            if refused:
                observer.log("warning", f"the provider refused {count(refused, 'passage')}, which only words will find")
        finally:
            lease.result |= {name: done + earlier.get(name, 0) for name, done in backfill.counts.items()}


def _drop_vectors(context: Context, embedder: Embedder, where: Filter, *, of_all_models: bool) -> None:
    """Delete the vectors of other models than the embedder's, or those of all models."""
    # Nothing is thrown away for a provider that does not work.
    check_dimensions(embedder.embed([PROBE]), context.config.settings.embeddings.dimensions)
    for space in context.palace.vectors.spaces():
        if of_all_models or space.id != embedder.space:
            context.palace.vectors.drop(space.id, where)


def _holds_others_up(context: Context, job: Job) -> bool:
    """Return whether a job of a higher priority is waiting for the only worker."""
    if context.config.settings.jobs.workers > 1:
        return False
    waiting = context.palace.jobs.newest(JobFilter(("queued",)))
    return any(other.priority > job.priority and not other.not_before for other in waiting)
