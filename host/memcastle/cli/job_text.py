"""Describe jobs for a terminal."""

from collections.abc import Iterator
from typing import Any

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, abbreviate_home, bad, bold, dim, facts, good, line_width, warn
from memcastle.model.jobs import Job
from memcastle.model.text import shorten
from memcastle.wording.jobs import (
    examples_text,
    job_facts,
    mined_place,
    result_facts,
    seconds_taken,
    skip_reason,
    skipped_names,
)

_STATUS_STYLES = {"completed": good, "failed": bad, "paused": warn, "cancelled": dim}
# What a row of skips takes besides its reason and its examples: the indent, the column of labels and a ": ".
_SKIP_ROW_MARGIN = 15
_MIN_EXAMPLES_WIDTH = 20
_EXAMPLE_LINE_START = "\n" + " " * _SKIP_ROW_MARGIN  # A little to the right of its reason.


def styled_status(job: Job) -> Part:
    """Return a job's status, in its colour."""
    style = _STATUS_STYLES.get(job.status, bold)
    return style(job.status)


def detail_lines(job: Job) -> Iterator[Line]:
    """Yield all that `job show` prints of a job of any kind."""
    yield [bold(job.title), "  ", styled_status(job), dim(f"  {job.id}")]
    is_palace_shared = terminal.castle.config.settings.store.url is not None
    yield from facts(*job_facts(job, is_palace_shared=is_palace_shared, word_skip=_skip_text))


def summary_lines(job: Job) -> Iterator[Line]:
    """Yield what a mine job that has run did, whether or not it completed."""
    assert job.result and job.started_at
    result = job.result
    if job.status != "completed":
        verb = warn("Stopped mining")
    elif result["dry_run"]:
        verb = good("Would mine")
    else:
        verb = good("Mined")
    yield [verb, " ", bold(abbreviate_home(mined_place(job))), dim(f" in {seconds_taken(job):.1f} s")]
    yield from facts(*result_facts(job, _skip_text))
    if result["truncated"]:
        yield "It stopped at `mining.max_documents`: run it again for more."


def _skip_text(skip: dict[str, Any], place: str) -> str:
    """Return the reason for a skip, with its examples cut to the terminal's width or, with `-v`, a line for each."""
    reason = skip_reason(skip)
    if not skip["examples"]:
        return reason
    if terminal.verbosity:
        examples = zip(skipped_names(skip, place), skip["examples"], strict=True)
        lines = [f"{name} {example['detail']}".rstrip() for name, example in examples]
        return _EXAMPLE_LINE_START.join([reason, *lines])
    width = max(line_width() - _SKIP_ROW_MARGIN - len(reason), _MIN_EXAMPLES_WIDTH)
    return f"{reason}: {shorten(examples_text(skip, place), width)}"
