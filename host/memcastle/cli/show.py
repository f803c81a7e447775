"""`memcastle show`: read a whole thread."""

import sys
from typing import Annotated

from memcastle.cli.pager import page
from memcastle.cli.parameters import Argument, Option
from memcastle.cli.terminal import dump, terminal, write
from memcastle.cli.text import line_width
from memcastle.cli.thread_text import HIT_MARK, is_marked, thread_lines


def show(
    reference: Annotated[str, Argument(metavar="REF")],
    around: Annotated[
        int | None, Option(metavar="N", help="Only the hit, and N exchanges or comments on either side.")
    ] = None,
    expand: Annotated[bool, Option("--expand", help="Show every tool call whole, not cut to a line.")] = False,
    no_pager: Annotated[bool, Option("--no-pager", help="Print it straight to the terminal.")] = False,
) -> None:
    """Read a whole conversation, issue or file.

    REF is a short id from `search` or `timeline`, a session's id, a URL, owner/repo#N, or PATH[:LINE].
    """
    view = terminal.castle.threads.read(reference, around=around)
    if terminal.wants_json:
        sys.stdout.writelines(view.json_pieces(dump))
        return
    lines = thread_lines(view, line_width(), expand=expand)
    if no_pager:
        write(sys.stdout, lines)
    else:
        page(lines, mark=HIT_MARK if is_marked(view) else None)
