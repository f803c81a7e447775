"""Show a job: in a row of a list, and in full."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from memcastle.model.jobs import Job, process_name
from memcastle.tui.text import ACCENT, BAD, GOOD, WARNING, facts_table, findings_table, one_line, spread
from memcastle.tui.widgets.picker import Row
from memcastle.wording.common import Fact, time_ago, without_code
from memcastle.wording.jobs import (
    duration_text,
    is_stopping,
    job_facts,
    job_findings,
    job_title,
    result_facts,
    seconds_taken,
)

_STATUS_STYLES = {"running": ACCENT, "completed": GOOD, "failed": BAD, "paused": WARNING, "cancelled": "dim"}
_STATUS_COLUMNS = len("completed ")
_BAR_COLUMNS = 12
_LOG_LINES_SHOWN = 8


def job_row(job: Job) -> Row:
    """Return a job's row: its status, title and time taken, and under those how it is doing."""
    title = Text.assemble(status_text(job), one_line(job_title(job)))
    taken = Text(_time_taken(job), "dim")
    outcome = Text.assemble(" " * _STATUS_COLUMNS, outcome_text(job))
    return Row(lambda width: [spread(title, taken, width), outcome], job, key=job.id)


def status_text(job: Job) -> Text:
    """Return a job's status in its colour, padded so that what follows lines up."""
    status = "stopping" if is_stopping(job) else job.status
    return Text.assemble((status.ljust(_STATUS_COLUMNS), _STATUS_STYLES.get(job.status, "")))


def outcome_text(job: Job) -> Text:
    """Return a job's error, its progress or its result, in one line."""
    if job.error:
        return one_line(without_code(job.error), BAD)
    if job.status in ("running", "paused"):
        return _progress_text(job)
    if job.status == "queued" and job.not_before:
        return one_line(f"{job.progress.message}; goes on {time_ago(job.not_before)}", WARNING)
    return one_line(" · ".join(filter(None, [time_ago(job.completed_at or job.created_at), _result(job)])), "dim")


def job_details(job: Job, more_facts: Sequence[Fact] = (), log: Sequence[str] = ()) -> RenderableType:
    """Return all that is known of a job. `log` has its latest messages, if it ran here."""
    facts = [
        ("Runs in", "this terminal") if (label, value) == ("Runs in", process_name()) else (label, value)
        for label, value in job_facts(job)
    ]
    facts += [*more_facts, ("Took", _time_taken(job)), ("Id", job.id), ("Log", "\n".join(log[-_LOG_LINES_SHOWN:]))]
    parts: list[RenderableType] = [Text.assemble(one_line(job_title(job), "bold"), "  ", status_text(job)), Text()]
    findings = job_findings(job)
    if findings:
        parts += [findings_table(findings), Text()]
    return Group(*parts, facts_table(facts))


def _progress_text(job: Job) -> Text:
    """Return a bar if the total is known, and the latest message. Nothing is estimated."""
    progress = job.progress
    message = one_line(progress.message or "starting", "dim")
    if not progress.total:
        return message
    share = min(progress.current / progress.total, 1)
    filled = round(share * _BAR_COLUMNS)
    return Text.assemble(("━" * filled, ACCENT), ("─" * (_BAR_COLUMNS - filled), "dim"), f" {share:.0%} ", message)


def _result(job: Job) -> str:
    findings = job_findings(job)
    if findings:
        problems = [finding.summary for finding in findings if finding.status in ("warning", "error")]
        return "; ".join(problems) or "nothing is wrong"
    return " · ".join(f"{label.lower()}: {value}" for label, value in result_facts(job) if label)


def _time_taken(job: Job) -> str:
    """Return the time from a job's start to its end or to now. A job that waits has none."""
    seconds = seconds_taken(job)
    if seconds is None or job.status in ("queued", "paused"):
        return ""
    if seconds < 60 and job.status == "running":
        return f"{seconds:.0f} s"
    return duration_text(seconds)
