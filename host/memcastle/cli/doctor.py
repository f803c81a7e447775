"""`memcastle doctor`."""

import typer

from memcastle.cli.daemon_client import status_of
from memcastle.cli.finding_text import finding_lines
from memcastle.cli.terminal import terminal
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.model.errors import MemcastleError
from memcastle.model.status import Finding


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
        # While its database is away, a sound daemon would not answer either.
        is_away = any(each.check == "unreachable" for each in findings)
        if not is_away and (daemon := DaemonFolder.of(castle.config).live()):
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
