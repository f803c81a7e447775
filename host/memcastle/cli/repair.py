"""`memcastle repair`: rebuild the palace's indexes."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from memcastle.cli.finding_text import show_findings
from memcastle.cli.options import Yes
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, warn


def repair(
    apply: Annotated[bool, typer.Option("--apply", help="Do it. Without this, nothing is changed.")] = False,
    redact: Annotated[
        bool, typer.Option("--redact", help="Also redact every version by today's rules, for good.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Rebuild the palace's indexes from its texts."""
    if apply and redact:
        terminal.confirm("Erase whatever looks like a secret from all history, for good?", yes)
    with ProgressDisplay("Repairing"):
        job = terminal.castle.repair(apply=apply, redact=redact)
    show_findings(job, _outcome_lines(job.result or {}))


def _outcome_lines(result: dict[str, Any]) -> Iterator[Line]:
    if result["redacted"] is not None:
        verb = "to redact" if result["dry_run"] else "redacted"
        yield f"Drawers, documents and links {verb}: {result['redacted']:,}"
    if result["dry_run"]:
        yield "Nothing was changed. Add --apply to do it."
    else:
        mended = f", which mended {' and '.join(result['repaired'])}" if result["repaired"] else ""
        yield f"The indexes were rebuilt{mended}."
        for warning in result["warnings"]:
            yield [warn("warning"), f": {warning}"]
