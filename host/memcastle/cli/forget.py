"""`memcastle forget`: erase text for good, and list or lift what keeps it from being filed again."""

from typing import Annotated

import typer

from memcastle.cli.forget_text import drawer_lines
from memcastle.cli.options import Yes
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import abbreviate_home, local_time, table
from memcastle.model.forgetting import Forgotten
from memcastle.model.ids import short_id
from memcastle.model.text import count
from memcastle.wording.forgetting import amount_of


def forget(
    target: Annotated[str | None, typer.Argument(metavar="TARGET")] = None,
    document: Annotated[bool, typer.Option("--document", help="Widen a drawer to its whole document.")] = False,
    project: Annotated[bool, typer.Option("--project", help="TARGET is a project: erase all that is in it.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Let later runs file the target again.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List what is kept from being filed again.")] = False,
    finish: Annotated[bool, typer.Option("--finish", help="Finish an erasure that was cut short.")] = False,
    yes: Yes = False,
) -> None:
    """Erase a drawer, a thread, a project or a mined source for good, with all its history.

    \b
    TARGET is one of:
      a drawer's id, or WING/ROOM/NAME
      a session's id, or OWNER/REPO#N
      a mined path or URL, which covers all that lies under it
      an id or a locator from `memcastle sources`, or a source's name

    Later runs will not file it again, nor what is added to a forgotten thread or folder of transcripts.
    """
    forgetting = terminal.castle.forgetting
    if finish:
        if target is not None or undo or listing or document or project:
            raise usage("--finish takes no target and no other flag", command="memcastle forget")
        forgetting.finish(observer=ProgressDisplay())
        terminal.answer({"finished": True}, lambda: ["No erasure is left unfinished."])
    elif listing:
        tombstones = forgetting.tombstones()
        rows = [
            (abbreviate_home(tombstone.target), f"{tombstone.documents:,}", local_time(tombstone.created_at))
            for tombstone in tombstones
        ]
        header = ("FORGOTTEN", "DOCUMENTS", "ON")
        terminal.answer(tombstones, lambda: table(rows, header, if_empty="Nothing is forgotten."))
    elif target is None:
        raise usage("name what to forget", command="memcastle forget")
    elif undo:
        lifted = forgetting.undo(target, project=project)
        terminal.answer(
            {"target": target, "documents": lifted},
            lambda: [f"The next run may file {count(lifted, 'document')} again."],
        )
    else:
        _erase(target, document=document, project=project, yes=yes)


def _erase(target: str, *, document: bool, project: bool, yes: bool) -> None:
    """Ask, erase, and warn of what stays."""
    forgetting = terminal.castle.forgetting
    if not yes:
        preview = forgetting.preview(target, document=document, project=project)
        if not _only_finishes(preview):
            if terminal.can_ask:
                terminal.tell(*drawer_lines(terminal.castle, preview.target, document=document))
            terminal.confirm(f"Erase {amount_of(preview)} for good?", yes=False)
    result = forgetting.forget(target, document=document, project=project, observer=ProgressDisplay())
    summary = "Finished erasing it." if _only_finishes(result) else f"Erased {amount_of(result)}."
    terminal.answer(result, lambda: [summary])
    if result.copies:
        terminal.warn(f"the same text is also in the drawers {', '.join(result.copies)}")
    for leftover in result.leftovers:
        if leftover.uri or leftover.drawer not in result.copies:
            terminal.warn(leftover.describe())
    for id in map(short_id, result.facts):
        terminal.warn(f"an asserted fact stays, with a name from what was erased. Run `memcastle fact forget {id}`")


def _only_finishes(result: Forgotten) -> bool:
    """Return whether an earlier command has deleted the rows, and left only their bytes to erase."""
    return not (result.drawers or result.documents)
