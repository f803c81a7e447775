"""What needs the user: the problems that `status` lists, and failed jobs that nothing has made good."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from memcastle.config.daemon_folder import DaemonFolder
from memcastle.model.jobs import Job, JobFilter
from memcastle.model.status import Finding
from memcastle.palace.backend import Jobs
from memcastle.services.context import Context
from memcastle.services.health.status import problems

_RECENT = timedelta(days=7)
_FAILURES_READ = 20
_SUCCESSES_READ = 200

# The keys of a job's kind that say what it works on. The others only say how, and a second try may change them.
_SUBJECT_KEYS = ("type", "source", "locator", "machine", "profile", "extractor")


def needs_attention(context: Context) -> list[Finding]:
    """Return the problems that `status` lists, and then the failed jobs, newest first."""
    jobs = context.readable_palace().jobs
    config = context.live.refresh()
    findings = list(problems(context, DaemonFolder.of(config).live()))
    for job in _standing_failures(jobs):
        if not _is_told_of(job, findings):
            findings.append(_finding(job))
    return findings


def _standing_failures(jobs: Jobs) -> Iterator[Job]:
    """Yield the last recent failure of each piece of work, unless that work has completed since."""
    oldest = datetime.now(UTC) - _RECENT
    failures = [job for job in jobs.newest(JobFilter(("failed",)), _FAILURES_READ) if _ended_at(job) > oldest]
    if not failures:
        return
    successes: list[Job] = []
    for type in {job.kind["type"] for job in failures}:
        successes += jobs.newest(JobFilter(("completed",), type), _SUCCESSES_READ)

    seen = set()
    for job in sorted(failures + successes, key=_ended_at, reverse=True):
        subject = tuple(job.kind.get(key) for key in _SUBJECT_KEYS)
        if job.status == "failed" and subject not in seen:
            yield job
        seen.add(subject)


def _ended_at(job: Job) -> datetime:
    return job.completed_at or job.created_at


def _is_told_of(job: Job, findings: list[Finding]) -> bool:
    """Return whether the job is a run of a miner that has an error among the findings."""
    miner = job.kind.get("miner")
    errors = [finding for finding in findings if finding.area == "miners" and finding.status == "error"]
    return any(finding.summary.startswith(f"{miner} is ") for finding in errors)


def _finding(job: Job) -> Finding:
    _, _, message = (job.error or "").partition(": ")
    return Finding("jobs", job.id, "error", f"{job.title} failed: {message or job.error}", job.help)
