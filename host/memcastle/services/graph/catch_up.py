"""Keep the graph up to date where no worker runs. Only the built-in extractor is used, so no text is sent anywhere."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from memcastle.jobs.lease import Lease
from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.errors import Conflict, StoreFailed
from memcastle.model.events import Observer
from memcastle.model.extraction import BUILT_IN
from memcastle.model.job_kinds import ExtractJob
from memcastle.model.jobs import AUTO_REQUESTER, Job
from memcastle.model.queries import Filter
from memcastle.model.text import count
from memcastle.palace.optional import GRAPH
from memcastle.services.context import Context


def catch_up(context: Context) -> str | None:
    """Extract from the unread drawers if they are few and the mode allows it. Otherwise return a notice about them."""
    palace = context.readable_palace()
    graph = GRAPH.find(palace)
    if graph is None or context.config.settings.extraction.is_off:
        return None
    ids, _ = graph.extractions.unread(BUILT_IN, Filter(), 0, limits.CATCH_UP_DRAWERS + 1, with_failed=False)
    if not ids:
        return None
    if context.mode == "full" and len(ids) <= limits.CATCH_UP_DRAWERS:
        with suppress(Conflict, StoreFailed):  # A palace that is busy or cannot be written can still be looked at.
            _extract_here(context, palace.drawers.many(ids))
            return None
    unread = graph.extractions.backlog(BUILT_IN, Filter()).unread
    return f"{count(unread, 'drawer')} not yet read for entities and facts. Run `memcastle extract`."


def extract_mined(context: Context, mine: Job) -> None:
    """Extract from the drawers that a mine has just filed, and from no others, however many those are."""
    created = (mine.result or {}).get("created")
    if not created or GRAPH.find(context.palace) is None or context.config.settings.extraction.is_off:
        return
    newest = context.palace.drawers.newest(Filter(source=mine.kind["source"]), created)
    _extract_here(context, newest[::-1])


def _extract_here(context: Context, drawers: Sequence[Drawer]) -> None:
    """Have the built-in extractor read some drawers, as a job in this thread."""
    # Most calls of `catch_up` find nothing to do, and so need not compile the rules.
    from memcastle.graph.backfill import Backfill
    from memcastle.graph.readers import BuiltInReader

    observer = Observer()
    typos = context.config.settings.dedup.entity_fuzzy

    def work(lease: Lease) -> None:
        Backfill(context.palace, BuiltInReader(), lease, observer, observer.progress, typos=typos).read(drawers)

    job = context.new_job(ExtractJob(extractor=BUILT_IN, retry=False))
    context.run_job(replace(job, requested_by=AUTO_REQUESTER), work)
