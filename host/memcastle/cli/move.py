"""`memcastle move`: tell the palace that a folder has moved."""

from typing import Annotated

import typer

from memcastle.cli.options import Yes
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal
from memcastle.cli.text import abbreviate_home
from memcastle.model.moves import Moved
from memcastle.model.text import count


def move(
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    from_machine: Annotated[
        str | None, typer.Option(metavar="NAME", help="OLD was on this machine of a shared palace.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what would move, and change nothing.")] = False,
    yes: Yes = False,
) -> None:
    """Tell the palace that a folder has moved, so that nothing is filed twice.

    \b
      mv ~/project ~/work/project
      memcastle move ~/project ~/work/project

    Its documents keep their ids and history. What was forgotten stays so, and its miners and triggers follow it.
    No file is touched.
    """
    with ProgressDisplay("Moving") as display:
        moved = terminal.castle.move(old, new, from_machine=from_machine, dry_run=dry_run, yes=yes, observer=display)
    terminal.answer(moved, lambda: _lines(moved))


def _lines(moved: Moved) -> list[str]:
    things = [count(moved.documents, "document")]
    for number, noun in ((moved.notes, "note"), (len(moved.miners), "miner"), (len(moved.triggers), "trigger")):
        if number:
            things.append(count(number, noun))
    verb = "Would move" if moved.dry_run else "Moved"
    lines = [f"{verb} {', '.join(things)} from {abbreviate_home(moved.old)} to {abbreviate_home(moved.new)}."]
    if moved.merged:
        outcome = "would become one" if moved.dry_run else "became one"
        lines.append(f"{count(moved.merged, 'document')} had been filed from both, and each pair {outcome}.")
    return lines
