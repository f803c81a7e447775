"""The job that finds the entities and facts in drawers."""

from contextlib import closing

from memcastle.graph.backfill import Backfill, extractions_of
from memcastle.graph.providers.provider import extractor_names, not_configured, where_text_is_sent
from memcastle.graph.readers import BuiltInReader, ProviderReader, Reader
from memcastle.jobs.lease import Lease
from memcastle.model.events import Observer
from memcastle.model.extraction import BUILT_IN
from memcastle.model.job_kinds import ExtractJob
from memcastle.model.jobs import Job
from memcastle.model.queries import Filter
from memcastle.search import filters
from memcastle.services.context import Context
from memcastle.services.jobs.giving_way import report_and_give_way
from memcastle.services.wing_references import find_wing


def extract(
    context: Context, wing: str | None, project: str | None, observer: Observer, *, refresh: bool, detach: bool
) -> Job:
    """Have every extractor read what it has not, and return the completed job or, with `detach`, queue it."""
    extractions_of(context.writable_palace())  # Raises if the backend has no graph.
    extractor = _extractors(context)[-1]
    if extractor != BUILT_IN:
        from memcastle.graph.providers.remote import open_provider  # It imports httpx, which is slow.

        open_provider(context.config).close()  # Raises now, so that a bad setting leaves no job behind.
    where = filters.checked(Filter(wing=wing or None, project=project or None))
    wing = find_wing(context, where.wing).name if where.wing else None
    kind = ExtractJob(extractor=extractor, wing=wing, project=where.project, refresh=refresh)
    if not detach:
        return context.run_now(kind, observer)
    if extractor != BUILT_IN:
        _disclose(context, observer)
    return context.enqueue(kind)


def run_extract(context: Context, kind: ExtractJob, lease: Lease, observer: Observer) -> None:
    """Do the work of an extract job. One that is resumed adds to the counts of its earlier attempts."""
    if kind.extractor not in _extractors(context):
        cause = f"the settings no longer name {kind.extractor}, for which this job was queued"
        raise not_configured(cause, "Run `memcastle extract` again.")
    if kind.extractor == BUILT_IN:
        _read(context, kind, [BuiltInReader()], lease, observer)
        return

    from memcastle.graph.providers.remote import open_provider

    config = context.config
    _disclose(context, observer)
    with closing(open_provider(config, lease.wait, observer.notice)) as provider:
        reader = ProviderReader(provider, config.settings.extraction, config.preferences)
        if kind.refresh:
            reader.probe()  # Nothing is thrown away for a provider that does not work.
        _read(context, kind, [BuiltInReader(), reader], lease, observer)


def _read(context: Context, kind: ExtractJob, readers: list[Reader], lease: Lease, observer: Observer) -> None:
    """Have the readers go through the job's drawers, one after the other."""
    where = Filter(wing=kind.wing, project=kind.project)
    earlier = lease.job.result or {}
    if kind.refresh and not earlier.get("refreshed"):
        extractions_of(context.palace).clear(where)
        lease.result = earlier | {"refreshed": True}
    # A job that gives way and comes back must not spend each of its turns on the same failures.
    with_failed = kind.retry and not earlier.get("failed")
    on_progress = report_and_give_way(context, lease.job, observer)
    typos = context.config.settings.dedup.entity_fuzzy
    for reader in readers:
        backfill = Backfill(context.palace, reader, lease, observer, on_progress, typos=typos)
        backfill.run(where, with_failed=with_failed)


def _extractors(context: Context) -> list[str]:
    """Return the names of the extractors that are on, or raise if none is."""
    names = extractor_names(context.config.settings.extraction)
    if not names:
        raise not_configured("`extraction.provider` is none", "Remove that setting.")
    return names


def _disclose(context: Context, observer: Observer) -> None:
    observer.notice(f"To find entities and facts, {where_text_is_sent(context.config.settings.extraction)}.")
