"""`memcastle prune`: free space by age, source and importance, and let what went be mined again."""

from typing import Annotated

import typer

from memcastle.cli.options import Yes
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.prune_text import preview_lines, question, result_lines, undo_lines, warnings
from memcastle.cli.terminal import terminal, usage
from memcastle.model.pruning import Pruned, PrunePlan


def prune(
    older_than: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Only what has not changed since then: 180d, 2026-03.")
    ] = None,
    sources: Annotated[
        list[str] | None, typer.Option("--source", metavar="NAME", help="Only what this source mined; repeatable.")
    ] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only what is in this project.")] = None,
    importance_below: Annotated[
        float | None, typer.Option(metavar="N", help="Only what matters less; 0 to 1. Unrated counts as 0.5.")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="Only replaced and deleted text.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Let the next mine file what was pruned again.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
    yes: Yes = False,
) -> None:
    """Free space by age, source and importance.

    It takes whole conversations, issues and files that meet every criterion, and shows them first. Pinned memories,
    corrections and current notes stay. What it takes is not mined again until it changes, or until --undo.
    """
    pruning = terminal.castle.pruning
    if undo:
        if importance_below is not None or history:
            raise usage("--undo is narrowed only by --older-than, --source and --project", command="memcastle prune")
        lifted = pruning.undo(older_than=older_than, sources=sources or (), project=project, dry_run=dry_run)
        terminal.answer(lifted, lambda: undo_lines(lifted, dry_run=dry_run))
        return

    with ProgressDisplay("Looking through the palace"):
        plan = pruning.preview(
            older_than=older_than,
            sources=sources or (),
            project=project,
            importance_below=importance_below,
            history=history,
        )
    if dry_run:
        terminal.answer(plan.report, lambda: preview_lines(plan.report))
        _warn_of_only_copies(plan.report)
    else:
        _carry_out(plan, yes=yes)


def _carry_out(plan: PrunePlan, *, yes: bool) -> None:
    """Show the plan, ask, and prune. A plan that takes nothing may still finish an earlier prune."""
    if terminal.can_ask or not terminal.wants_json:
        terminal.tell(*preview_lines(plan.report))
    _warn_of_only_copies(plan.report)
    if plan.report.drawers:
        terminal.confirm(question(plan.report), yes)
    with ProgressDisplay("Pruning") as display:
        result = terminal.castle.pruning.prune(plan, observer=display)
    terminal.answer(result, lambda: result_lines(result))


def _warn_of_only_copies(report: Pruned) -> None:
    for warning in warnings(report):
        terminal.warn(warning)
