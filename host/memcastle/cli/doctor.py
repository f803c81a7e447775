"""`memcastle doctor`: check the installation."""

import typer

from memcastle.cli.daemon_client import fetch_daemon_status
from memcastle.cli.finding_text import finding_lines
from memcastle.cli.terminal import terminal
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.model.errors import MemcastleError
from memcastle.model.status import DaemonInfo, Finding


def doctor() -> None:
    """Check this installation, and say how to mend what is wrong.

    It looks at the config, the palace, sources, credentials, miners, triggers and the daemon. The
    exit status is 1 if it finds an error.
    """
    findings = _examine()
    terminal.answer({"findings": findings}, lambda: finding_lines(findings))
    if any(finding.status == "error" for finding in findings):
        raise typer.Exit(1)


def _examine() -> list[Finding]:
    """Return what this process finds, together with what the daemon finds if one is running."""
    try:
        castle = terminal.castle
    except MemcastleError as error:
        skipped = Finding("palace", "open", "skipped", "nothing else can be checked until that is mended")
        return [Finding.of("config", error), skipped]
    findings = castle.doctor()
    if any(finding.check == "unreachable" for finding in findings):
        return findings  # While its database is away, a sound daemon would not answer either.
    daemon = DaemonFolder.of(castle.config).live()
    return _merge_with_daemon(findings, daemon) if daemon else findings


def _merge_with_daemon(local_findings: list[Finding], daemon: DaemonInfo) -> list[Finding]:
    """Add the daemon's problems to the local findings.

    The daemon's variables are the ones that count for miners and triggers. So a local finding about those is kept
    only if it and the daemon agree that all is well.
    """
    daemon_status, failures = fetch_daemon_status(daemon)
    if not daemon_status:
        return local_findings + failures
    daemon_problems = [Finding(**problem) for problem in daemon_status["problems"]]
    kept = []
    for finding in local_findings:
        is_about_automation = finding.area in ("miners", "triggers")
        both_are_well = finding.status == "ok" and not daemon_problems
        if not is_about_automation or both_are_well:
            kept.append(finding)
    return list(dict.fromkeys(kept + daemon_problems))  # Both may have found the same problem.
