"""Tell what a job is, how far it has come, and what it did."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from memcastle.model.agents import HOOK_REQUESTER
from memcastle.model.job_kinds import JOB_KINDS, MineJob
from memcastle.model.jobs import AUTO_REQUESTER, Job
from memcastle.model.status import Finding
from memcastle.wording.common import Fact, abbreviate_home, time_ago

SkipText = Callable[[dict[str, Any], str], str]
"""Words one of the `skips` of a mine job's result, given the place that was mined."""

# The keys of a mine job's result, each with the word that follows its number.
_DOCUMENT_COUNTS = {"documents": "filed", "unchanged": "unchanged", "removed": "removed", "filtered": "filtered out"}
_DRAWER_COUNTS = {"created": "created", "superseded": "replaced", "retired": "retired"}
_REQUESTERS = {
    "cli": "a command",
    "tui": "the terminal interface",
    "web": "the web pages",
    "python": "a Python program",
    HOOK_REQUESTER: "an agent's hook",
    AUTO_REQUESTER: "memcastle itself",
}


def job_title(job: Job) -> str:
    """Return a job's title with `~` for the home folder. What follows the first word may be a path."""
    return " ".join(abbreviate_home(part) for part in job.title.split(" ", 1))


def is_stopping(job: Job) -> bool:
    """Return whether a running job has been asked to pause or to cancel."""
    return job.pause_requested or job.cancel_requested


def progress_text(job: Job) -> str:
    """Return a job's latest message, after its percentage if the total is known."""
    progress = job.progress
    percentage = f"{progress.current / progress.total:.0%}, " if progress.total else ""
    return percentage + progress.message


def seconds_taken(job: Job) -> float | None:
    """Return the time from a job's first attempt to its end, or to now. It is `None` before the first attempt."""
    if job.started_at is None:
        return None
    ended_at = job.completed_at or datetime.now(UTC)
    return (ended_at - job.started_at).total_seconds()


def skip_reason(skip: dict[str, Any]) -> str:
    """Return how many items a mine job skipped for one reason, and that reason."""
    return f"{skip['count']:,} × {skip['reason']}"


def skipped_names(skip: dict[str, Any], place: str) -> list[str]:
    """Return the names of the examples of a skip, starting from the place that was mined."""
    return [example["item"].removeprefix(place + "/") for example in skip["examples"]]


def skip_text(skip: dict[str, Any], place: str) -> str:
    """Return the reason for a skip, followed by its examples."""
    if not skip["examples"]:
        return skip_reason(skip)
    return f"{skip_reason(skip)}: {examples_text(skip, place)}"


def examples_text(skip: dict[str, Any], place: str) -> str:
    """List the examples of a skip on one line. A lone example comes with its detail."""
    text = ", ".join(skipped_names(skip, place))
    detail, _, _ = skip["examples"][0]["detail"].partition("\n")
    if detail and len(skip["examples"]) == 1:
        text += f" ({detail})"
    return text


def job_facts(job: Job, *, is_palace_shared: bool = False, word_skip: SkipText = skip_text) -> list[Fact]:
    """Return the details of a job of any kind. In a shared palace, a queued job says which worker it needs."""
    options = job.kind.get("options", {})
    warnings = job.result.get("warnings", []) if job.result else []
    warning_facts = [("Warning", warning) for warning in warnings]
    return [
        ("Asked", f"{time_ago(job.created_at)}, by {job.requested_by}"),
        ("Options", " ".join(f"{key}={value}" for key, value in options.items())),
        ("Priority", str(job.priority) if job.priority else None),
        ("Goes on", time_ago(job.not_before) if job.not_before else None),
        ("Needs", f"a worker for `{job.route}`" if job.status == "queued" and is_palace_shared else None),
        ("Runs in", job.lease_owner),
        ("Progress", None if job.status == "completed" else progress_text(job)),
        ("Ended", time_ago(job.completed_at) if job.completed_at else None),
        ("Attempts", str(job.attempt) if job.attempt > 1 else None),
        *result_facts(job, word_skip),
        *warning_facts,
        ("Error", job.error),
        ("Help", job.help),
    ]


def requester_text(job: Job) -> str:
    """Say who asked for a job, so that it can follow "asked by"."""
    kind, _, name = job.requested_by.partition(":")
    if kind == "trigger":
        return f"the trigger {name}"
    return _REQUESTERS.get(job.requested_by, job.requested_by)


def parameter_facts(job: Job) -> list[Fact]:
    """Return what a job was asked to do. What was left at its default is not told."""
    kind = job.kind
    options = [(f"Option {key}", abbreviate_home(str(value))) for key, value in kind.get("options", {}).items()]
    reads_all_again = kind.get("full") or kind.get("refresh") in (True, "all")
    return [
        ("Miner", kind.get("miner")),
        ("Place", abbreviate_home(kind.get("locator") or "")),
        *options,
        ("Wing", kind.get("wing")),
        ("Project", kind.get("project")),
        ("Profile", kind.get("profile")),
        ("Model", kind.get("model")),
        ("Extractor", kind.get("extractor")),
        ("Reads", "everything again" if reads_all_again else None),
        ("Deletes", "the vectors that belong to no profile" if kind.get("refresh") == "stale" else None),
        ("Changes", "nothing, since it is a dry run" if kind.get("dry_run") else None),
        ("Redacts", "all history, by today's rules" if kind.get("redact") else None),
        ("Priority", str(job.priority) if job.priority else None),
    ]


def duration_text(seconds: float) -> str:
    """Return a length of time, such as "0.4 s", "3 min 20 s" or "2 h 5 min"."""
    minutes, rest = divmod(int(seconds), 60)
    if minutes == 0:
        return f"{seconds:.1f} s"
    if minutes < 60:
        return f"{minutes} min {rest} s"
    return f"{minutes // 60:,} h {minutes % 60} min"


def result_facts(job: Job, word_skip: SkipText = skip_text) -> list[Fact]:
    """Return a job's result, as its kind declares it. A mine's has its documents, its drawers and what it skipped."""
    kind = JOB_KINDS.get(job.kind["type"])
    result = job.result
    if kind is None or not result:
        return []
    if kind is not MineJob:
        return [(key.capitalize(), str(result[key])) for key in kind.shown_results if result.get(key) is not None]
    facts: list[Fact] = [
        ("Documents", _counts_text(result, _DOCUMENT_COUNTS) or "nothing new"),
        ("Drawers", _counts_text(result, _DRAWER_COUNTS) or "no change"),
    ]
    for index, skip in enumerate(result["skips"]):
        label = "Skipped" if index == 0 else ""
        facts.append((label, word_skip(skip, mined_place(job))))
    return facts


def job_findings(job: Job) -> list[Finding]:
    """Return the findings of an audit or a repair. Each is labelled with its check, since all are of the same area."""
    stored = (job.result or {}).get("findings", [])
    return [Finding(**(fields | {"area": fields["check"]})) for fields in stored]


def mined_place(job: Job) -> str:
    """Return what a mine job reads. It may have been run by a later version, so other keys are passed over."""
    kind = job.kind
    return MineJob(source=kind["source"], locator=kind["locator"], path=kind.get("path")).place


def _counts_text(result: dict[str, Any], words: dict[str, str]) -> str:
    """List the counts that are not zero, such as "3 filed, 1 removed"."""
    return ", ".join(f"{result[key]:,} {word}" for key, word in words.items() if result[key])
