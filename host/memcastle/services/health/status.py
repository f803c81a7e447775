"""The status of a palace, and what is wrong with it as this process sees it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from memcastle import __version__
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.jobs.attempts import after_recovery
from memcastle.model.errors import InvalidInput
from memcastle.model.jobs import PENDING, JobFilter
from memcastle.model.status import DaemonInfo, Finding, Status
from memcastle.model.text import count
from memcastle.services.context import Context
from memcastle.services.health.embedding_checks import profile_statuses
from memcastle.services.jobs.embed_plan import check_miners_profiles

_UNCLAIMED_AFTER = timedelta(seconds=10)


def status(context: Context) -> Status:
    """Return what the palace holds, the state of its jobs and its daemon, and its problems."""
    config = context.live.refresh()
    store = context.palace.info()
    job_counts = after_recovery(context.palace.jobs).counts()
    daemon = DaemonFolder.of(config).live()
    return Status(
        version=__version__,
        mode=context.mode,
        palace_path=str(config.palace_path),
        config_file=str(config.file),
        store=store,
        jobs=job_counts,
        daemon=daemon,
        problems=list(problems(context, daemon)),
        embedding_profiles=profile_statuses(context, store),
    )


def problems(context: Context, daemon: DaemonInfo | None) -> Iterator[Finding]:
    """Yield what needs the user's attention: a bad edit of the config, unclaimed jobs, miners and triggers."""
    bad_edit = context.live.error
    if bad_edit:
        summary = f"{bad_edit.message}; the last good config is still in force"
        yield Finding("config", "edit", "error", summary, bad_edit.help)
    if context.palace.is_shared:
        yield from _unclaimed_jobs(context)
    if not context.config.toml.values.keys() & {"miners", "triggers"}:
        return
    try:
        # Status works in every mode, and listing the triggers would be refused in a disabled one.
        yield from _automation_problems(replace(context, mode="full"), daemon)
        yield from check_miners_profiles(context)
    except InvalidInput as error:
        yield Finding("config", "entries", "error", error.message, error.help)


def _unclaimed_jobs(context: Context) -> Iterator[Finding]:
    """Yield a warning if jobs have been waiting while none is running."""
    jobs = context.palace.jobs.newest(JobFilter(PENDING))
    now = datetime.now(UTC)
    waiting = [job for job in jobs if now - (job.not_before or job.created_at) > _UNCLAIMED_AFTER]
    if waiting and all(job.status == "queued" for job in jobs):
        summary = f"no worker has taken {count(len(waiting), 'job')}, such as `{waiting[-1].route}`"
        help = "Run `memcastle worker` where that source is enabled, and where its files are."
        yield Finding("jobs", "unclaimed", "warning", summary, help)


def _automation_problems(context: Context, daemon: DaemonInfo | None) -> list[Finding]:
    from memcastle.services.health import automation_checks  # Slow to import, and most configs have no miners.

    return automation_checks.problems(context, daemon)
