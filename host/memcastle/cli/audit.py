"""`memcastle audit`: check the palace for damage."""

from memcastle.cli.finding_text import show_findings
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal


def audit() -> None:
    """Check the palace's indexes, hashes and vectors. The exit status is 1 if one is damaged."""
    with ProgressDisplay("Auditing"):
        job = terminal.castle.audit()
    show_findings(job, [])
