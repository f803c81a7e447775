"""The status of a palace, and what is wrong with it as this process sees it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from memcastle import __version__
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.jobs.attempts import recovered
from memcastle.model.errors import InvalidInput
from memcastle.model.jobs import PENDING, JobFilter
from memcastle.model.status import DaemonInfo, Finding, Status
from memcastle.model.text import count
from memcastle.services.context import Context

_UNCLAIMED = timedelta(seconds=10)


def status(context: Context) -> Status:
    config, palace = context.live.refresh(), context.palace
    store, jobs, daemon = palace.info(), recovered(palace.jobs).counts(), DaemonFolder.of(config).live()
    found = [*problems(context, daemon)]
    paths = str(config.palace_path), str(config.file)
    return Status(__version__, context.mode, *paths, store, jobs, daemon, found)


def problems(context: Context, daemon: DaemonInfo | None) -> Iterator[Finding]:
    if error := context.live.error:
        summary = f"{error.message}; the last good config is still in force"
        yield Finding("config", "edit", "error", summary, error.help)
    if context.palace.is_shared:
        yield from _unclaimed(context)
    if not context.config.toml.values.keys() & {"miners", "triggers"}:
        return
    try:
        yield from _automation(replace(context, mode="full"), daemon)
    except InvalidInput as error:
        yield Finding("config", "entries", "error", error.message, error.help)


def _unclaimed(context: Context) -> Iterator[Finding]:
    jobs, now = context.palace.jobs.newest(JobFilter(PENDING)), datetime.now(UTC)
    waiting = [job for job in jobs if now - (job.not_before or job.created_at) > _UNCLAIMED]
    if waiting and all(job.status == "queued" for job in jobs):
        summary = f"no worker has taken {count(len(waiting), 'job')}, such as `{waiting[-1].route}`"
        way_out = "Run `memcastle worker` where that source is enabled, and where its files are."
        yield Finding("jobs", "unclaimed", "warning", summary, way_out)


def _automation(context: Context, daemon: DaemonInfo | None) -> Iterator[Finding]:
    from memcastle.services.health import automation_checks  # Slow to import, and most configs have no miners.

    return automation_checks.problems(context, daemon)
