"""Describe jobs for a terminal."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, abbreviate_home, bad, bold, dim, facts, good, line_width, time_ago, warn
from memcastle.model.job_kinds import JOB_KINDS, MineJob
from memcastle.model.jobs import Job
from memcastle.model.text import shorten

_STATUS_STYLES = {"completed": good, "failed": bad, "paused": warn, "cancelled": dim}
# What a row of skips takes besides its reason and its examples: the indent, the column of labels and a ": ".
_SKIP_ROW_MARGIN = 15
_MIN_EXAMPLES_WIDTH = 20

# The keys of a mine job's result, each with the word that follows its number.
_DOCUMENT_COUNTS = {"documents": "filed", "unchanged": "unchanged", "removed": "removed", "filtered": "filtered out"}
_DRAWER_COUNTS = {"created": "created", "superseded": "replaced", "retired": "retired"}


def styled_status(job: Job) -> Part:
    """Return a job's status, in its colour."""
    style = _STATUS_STYLES.get(job.status, bold)
    return style(job.status)


def detail_lines(job: Job) -> Iterator[Line]:
    """Yield all that `job show` prints of a job of any kind."""
    yield [bold(job.title), "  ", styled_status(job), dim(f"  {job.id}")]
    progress = job.progress
    percentage = f"{progress.current / progress.total:.0%}, " if progress.total else ""
    options = job.kind.get("options", {})
    warnings = job.result.get("warnings", []) if job.result else []
    warning_rows = [("Warning", warning) for warning in warnings]
    yield from facts(
        ("Asked", f"{time_ago(job.created_at)}, by {job.requested_by}"),
        ("Options", " ".join(f"{key}={value}" for key, value in options.items())),
        ("Priority", str(job.priority) if job.priority else None),
        ("Goes on", time_ago(job.not_before) if job.not_before else None),
        ("Needs", f"a worker for `{job.route}`" if job.status == "queued" and _is_palace_shared() else None),
        ("Runs in", job.lease_owner),
        ("Progress", None if job.status == "completed" else percentage + progress.message),
        ("Ended", time_ago(job.completed_at) if job.completed_at else None),
        ("Attempts", str(job.attempt) if job.attempt > 1 else None),
        *_result_rows(job),
        *warning_rows,
        ("Error", job.error),
        ("Help", job.help),
    )


def summary_lines(job: Job) -> Iterator[Line]:
    """Yield what a mine job that has run did, whether or not it completed."""
    assert job.result and job.started_at
    result = job.result
    ended_at = job.completed_at or datetime.now(UTC)
    seconds = (ended_at - job.started_at).total_seconds()
    if job.status != "completed":
        verb = warn("Stopped mining")
    elif result["dry_run"]:
        verb = good("Would mine")
    else:
        verb = good("Mined")
    yield [verb, " ", bold(abbreviate_home(_place(job))), dim(f" in {seconds:.1f} s")]
    yield from facts(*_mine_rows(job))
    if result["truncated"]:
        yield "It stopped at `mining.max_documents`: run it again for more."


def _result_rows(job: Job) -> list[tuple[str, str]]:
    """Return the labels and values of a job's result, as its kind declares them."""
    kind = JOB_KINDS.get(job.kind["type"])
    if kind is None or not job.result:
        return []
    if kind is MineJob:
        return _mine_rows(job)
    return [(key.capitalize(), str(job.result[key])) for key in kind.shown_results if key in job.result]


def _place(job: Job) -> str:
    """Return what a mine job reads. It may have been run by a later version, so other keys are passed over."""
    kind = job.kind
    return MineJob(source=kind["source"], locator=kind["locator"], path=kind.get("path")).place


def _mine_rows(job: Job) -> list[tuple[str, str]]:
    """Return the labels and values of a mine job's result: its documents, its drawers and what it skipped."""
    assert job.result
    result = job.result
    place = _place(job)
    rows = [
        ("Documents", _counts_text(result, _DOCUMENT_COUNTS) or "nothing new"),
        ("Drawers", _counts_text(result, _DRAWER_COUNTS) or "no change"),
    ]
    for index, skip in enumerate(result["skips"]):
        label = "Skipped" if index == 0 else ""
        reason = f"{skip['count']:,} × {skip['reason']}"
        width = max(line_width() - _SKIP_ROW_MARGIN - len(reason), _MIN_EXAMPLES_WIDTH)
        rows.append((label, reason + _examples_text(skip["examples"], place, width)))
    return rows


def _counts_text(result: dict[str, Any], words: dict[str, str]) -> str:
    """List the counts that are not zero, such as "3 filed, 1 removed"."""
    return ", ".join(f"{result[key]:,} {word}" for key, word in words.items() if result[key])


def _examples_text(examples: list[dict[str, str]], place: str, width: int) -> str:
    """Return what follows the reason for a skip: the examples cut to `width` or, with `-v`, a line for each."""
    if not examples:
        return ""
    names = [example["item"].removeprefix(place + "/") for example in examples]
    if terminal.verbosity:
        return "".join(f"\n      {name} {example['detail']}" for name, example in zip(names, examples, strict=True))
    text = ", ".join(names)
    detail, _, _ = examples[0]["detail"].partition("\n")
    if detail and len(examples) == 1:
        text += f" ({detail})"
    return ": " + shorten(text, width)


def _is_palace_shared() -> bool:
    return terminal.castle.config.settings.store.url is not None
