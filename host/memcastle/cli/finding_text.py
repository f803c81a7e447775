"""Findings, for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

import typer

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bad, dim, good, warn
from memcastle.model.jobs import Job
from memcastle.model.status import Finding

_MARKS = {"ok": good("✓"), "warning": warn("!"), "error": bad("✗"), "skipped": dim("-")}


def finding_lines(findings: Sequence[Finding]) -> Iterator[Line]:
    width = max(len(each.area) for each in findings)
    for each in findings:
        yield [_MARKS[each.status], " ", dim(each.area.ljust(width)), f"  {each.summary}"]
        if each.remediation:
            yield f"{'':{width + 4}}{each.remediation}"


def show_findings(job: Job, more: Iterable[Line]) -> None:
    assert job.result
    findings = [Finding(**each | {"area": each["check"]}) for each in job.result["findings"]]
    terminal.answer(job, lambda: [*finding_lines(findings), *more])
    if any(each.status == "error" for each in findings):
        raise typer.Exit(1)
