"""`memcastle export`: write the palace out as JSON Lines or as Markdown."""

from contextlib import closing
from typing import Annotated

import typer

from memcastle.cli.terminal import dump, terminal, usage
from memcastle.cli.text import abbreviate_home
from memcastle.model.text import count


def export(
    folder: Annotated[str | None, typer.Argument(metavar="[FOLDER]")] = None,
    format: Annotated[str, typer.Option(metavar="NAME", help="jsonl, or markdown with a FOLDER.")] = "jsonl",
    include_historical: Annotated[
        bool, typer.Option("--include-historical", help="Replaced and deleted drawers too.")
    ] = False,
    by_thread: Annotated[
        bool, typer.Option("--by-thread", help="One Markdown file for each conversation or issue.")
    ] = False,
) -> None:
    """Write the palace to standard output as JSON Lines, or into a folder as Markdown.

    \b
      memcastle export --include-historical > backup.jsonl
      memcastle export --format markdown ~/memory
    """
    expected_format = "jsonl" if folder is None else "markdown"
    if format.lower() != expected_format:
        raise usage("give `--format markdown` with a folder, or neither", command="memcastle export")
    if folder is None and by_thread:
        raise usage("--by-thread goes with `--format markdown`", command="memcastle export")
    if folder is None:
        with closing(terminal.castle.export(include_historical=include_historical)) as records:
            for record in records:
                print(dump(record))
        return
    exported = terminal.castle.export_markdown(folder, include_historical=include_historical, by_thread=by_thread)
    terminal.answer(
        exported, lambda: [f"Wrote {count(exported.files, 'file')} into {abbreviate_home(exported.folder)}."]
    )
