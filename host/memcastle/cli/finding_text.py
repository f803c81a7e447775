"""Print the findings of `doctor`, `status`, `audit` and `repair`."""

from collections.abc import Iterable, Iterator, Sequence

import typer

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bad, dim, good, warn
from memcastle.model.jobs import Job
from memcastle.model.status import Finding
from memcastle.wording.jobs import job_findings

_MARKS = {"ok": good("✓"), "warning": warn("!"), "error": bad("✗"), "skipped": dim("-")}


def finding_lines(findings: Sequence[Finding]) -> Iterator[Line]:
    """Yield a line for each finding, with its remediation under its summary. There must be at least one finding."""
    area_width = max(len(finding.area) for finding in findings)
    indent = " " * (area_width + 4)  # The mark and the spaces around the area take four columns.
    for finding in findings:
        yield [_MARKS[finding.status], " ", dim(finding.area.ljust(area_width)), f"  {finding.summary}"]
        if finding.remediation:
            yield indent + finding.remediation


def show_findings(job: Job, closing_lines: Iterable[Line]) -> None:
    """Print the findings of an audit or a repair, and exit with 1 if any is an error."""
    findings = job_findings(job)
    terminal.answer(job, lambda: [*finding_lines(findings), *closing_lines])
    if any(finding.status == "error" for finding in findings):
        raise typer.Exit(1)
