"""`memcastle audit`."""

from collections.abc import Iterable

import typer

from memcastle.cli.doctor import finding_lines
from memcastle.cli.progress import Watcher
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line
from memcastle.model.jobs import Job
from memcastle.model.status import Finding


def audit() -> None:
    """Check the palace's indexes, hashes and vectors. The exit status is 1 if one is damaged."""
    with Watcher("Auditing"):
        job = terminal.castle.audit()
    show(job, [])


def show(job: Job, more: Iterable[Line]) -> None:
    assert job.result
    findings = [Finding(**each | {"area": each["check"]}) for each in job.result["findings"]]
    terminal.answer(job, lambda: [*finding_lines(findings), *more])
    if any(each.status == "error" for each in findings):
        raise typer.Exit(1)
