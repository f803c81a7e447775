"""`memcastle repair`."""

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
    show_findings(job, _lines(job.result or {}))


def _lines(result: dict[str, Any]) -> Iterator[Line]:
    if (redacted := result["redacted"]) is not None:
        yield f"Drawers, documents and links {'to redact' if result['dry_run'] else 'redacted'}: {redacted:,}"
    if result["dry_run"]:
        yield "Nothing was changed. Add --apply to do it."
    else:
        mended = f", which mended {' and '.join(result['repaired'])}" if result["repaired"] else ""
        yield f"The indexes were rebuilt{mended}."
        for warning in result["warnings"]:
            yield [warn("warning"), f": {warning}"]
