"""`memcastle audit`."""

from memcastle.cli.finding_text import show_findings
from memcastle.cli.progress import Watcher
from memcastle.cli.terminal import terminal


def audit() -> None:
    """Check the palace's indexes, hashes and vectors. The exit status is 1 if one is damaged."""
    with Watcher("Auditing"):
        job = terminal.castle.audit()
    show_findings(job, [])
