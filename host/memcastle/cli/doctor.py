"""`memcastle doctor`."""

from collections.abc import Iterator, Sequence
from typing import Any

import typer

from memcastle.cli.attending import ask_daemon
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bad, dim, good, warn
from memcastle.config.presence import Station
from memcastle.model.errors import MemcastleError
from memcastle.model.status import Finding, Presence

_MARKS = {"ok": good("✓"), "warning": warn("!"), "error": bad("✗"), "skipped": dim("-")}


def doctor() -> None:
    """Check this installation, and say how to mend what is wrong.

    It looks at the config, the palace, sources, credentials, miners, triggers and the daemon. The
    exit status is 1 if it finds an error.
    """
    try:
        castle = terminal.castle
    except MemcastleError as error:
        rest = Finding("palace", "open", "skipped", "nothing else can be checked until that is mended")
        findings = [Finding.of("config", error), rest]
    else:
        findings = castle.doctor()
        if daemon := Station.of(castle.config).live():
            told, trouble = status_of(daemon)
            if told:  # Its variables are the ones that count for miners and triggers.
                theirs = [Finding(**each) for each in told["problems"]]
                ours = [
                    each
                    for each in findings
                    if each.area not in ("miners", "triggers") or (each.status == "ok" and not theirs)
                ]
                findings = [*dict.fromkeys([*ours, *theirs])]
            findings += trouble
    terminal.answer({"findings": findings}, lambda: finding_lines(findings))
    if any(each.status == "error" for each in findings):
        raise typer.Exit(1)


def status_of(daemon: Presence) -> tuple[dict[str, Any] | None, list[Finding]]:
    """Its status, or why there is none."""
    try:
        return ask_daemon(daemon, "status"), []
    except MemcastleError as error:
        return None, [Finding.of("daemon", error)]


def finding_lines(findings: Sequence[Finding]) -> Iterator[Line]:
    width = max(len(each.area) for each in findings)
    for each in findings:
        yield [_MARKS[each.status], " ", dim(each.area.ljust(width)), f"  {each.summary}"]
        if each.remediation:
            yield f"{'':{width + 4}}{each.remediation}"
