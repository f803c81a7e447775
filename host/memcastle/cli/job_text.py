"""Jobs, for a terminal."""

from collections.abc import Iterator
from datetime import UTC, datetime

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, abbreviate_home, bad, bold, dim, facts, good, line_width, time_ago, warn
from memcastle.model.job_kinds import JOB_KINDS, MineJob
from memcastle.model.jobs import Job
from memcastle.model.text import shorten


def status(job: Job) -> Part:
    style = {"completed": good, "failed": bad, "paused": warn, "cancelled": dim}.get(job.status, bold)
    return style(job.status)


def details(job: Job) -> Iterator[Line]:
    yield [bold(job.title), "  ", status(job), dim(f"  {job.id}")]
    progress, result = job.progress, job.result or {}
    share = f"{progress.current / progress.total:.0%}, " if progress.total else ""
    options = job.kind.get("options", {}).items()
    yield from facts(
        ("Asked", f"{time_ago(job.created_at)}, by {job.requested_by}"),
        ("Options", " ".join(f"{key}={value}" for key, value in options)),
        ("Priority", str(job.priority or "")),
        ("Goes on", time_ago(job.not_before) if job.not_before else None),
        ("Needs", f"a worker for `{job.route}`" if job.status == "queued" and _is_shared() else None),
        ("Runs in", job.lease_owner),
        ("Progress", None if job.status == "completed" else share + progress.message),
        ("Ended", time_ago(job.completed_at) if job.completed_at else None),
        ("Attempts", str(job.attempt) if job.attempt > 1 else None),
        *_result_rows(job),
        *(("Warning", each) for each in result.get("warnings", [])),
        ("Error", job.error),
        ("Help", job.help),
    )


def summary(job: Job) -> Iterator[Line]:
    assert job.result and job.started_at
    result = job.result
    seconds = ((job.completed_at or datetime.now(UTC)) - job.started_at).total_seconds()
    verb = warn("Stopped mining") if job.status != "completed" else good("Would mine" if result["dry_run"] else "Mined")
    yield [verb, " ", bold(abbreviate_home(_place(job))), dim(f" in {seconds:.1f} s")]
    yield from facts(*_counts(job))
    if result["truncated"]:
        yield "It stopped at `mining.max_documents`: run it again for more."


def _result_rows(job: Job) -> list[tuple[str, str]]:
    """Return the labels and values of a job's result, as its kind declares them."""
    kind = JOB_KINDS.get(job.kind["type"])
    if kind is None or not job.result:
        return []
    if kind is MineJob:
        return _counts(job)
    return [(key.capitalize(), str(job.result[key])) for key in kind.shown_results if key in job.result]


def _place(job: Job) -> str:
    """Return what a mine job reads. It may have been run by a later version, so other keys are passed over."""
    kind = job.kind
    return MineJob(source=kind["source"], locator=kind["locator"], path=kind.get("path")).place


def _counts(job: Job) -> list[tuple[str, str]]:
    assert job.result
    result, place = job.result, _place(job)

    def counted(**words: str) -> str:
        return ", ".join(f"{result[key]:,} {word}" for key, word in words.items() if result[key])

    documents = counted(documents="filed", unchanged="unchanged", removed="removed", filtered="filtered out")
    rows = [
        ("Documents", documents or "nothing new"),
        ("Drawers", counted(created="created", superseded="replaced", retired="retired") or "no change"),
    ]
    for number, skip in enumerate(result["skips"]):
        head = f"{skip['count']:,} × {skip['reason']}"
        rows.append(("" if number else "Skipped", head + _examples(skip, place, line_width() - 15 - len(head))))
    return rows


def _examples(skip: dict[str, list[dict[str, str]]], place: str, room: int) -> str:
    examples = skip["examples"]
    if not examples:
        return ""
    names = [each["item"].removeprefix(place + "/") for each in examples]
    detail = examples[0]["detail"].partition("\n")[0]
    if terminal.verbosity:
        return "".join(f"\n      {name} {each['detail']}" for name, each in zip(names, examples, strict=True))
    return ": " + shorten(f"{names[0]} ({detail})" if detail and len(names) == 1 else ", ".join(names), max(room, 20))


def _is_shared() -> bool:
    return terminal.castle.config.settings.store.url is not None
