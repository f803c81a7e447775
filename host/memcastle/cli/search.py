"""`memcastle search`: find drawers, and show the hits."""

from collections.abc import Iterable
from typing import Annotated, Any

from memcastle.cli.free_text import TAKES_ANY_TEXT
from memcastle.cli.parameters import Argument
from memcastle.cli.search_flags import search_keywords, with_search_flags
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, dim
from memcastle.model.queries import Hits

CONTEXT_SETTINGS = TAKES_ANY_TEXT


@with_search_flags
def search(words: Annotated[list[str], Argument(metavar="QUERY...")], **flags: Any) -> None:
    """Find conversations, issues, files and notes, by their words and their meaning.

    Any text is a query. A phrase in double quotes must be there as it stands, and `migr*` finds what starts so.
    """
    hits = terminal.castle.search(" ".join(words), **search_keywords(flags))
    if not hits and not terminal.castle.wings.list():
        terminal.answer(hits, lambda: ["Nothing matches."])
        terminal.tell("The palace is empty. Fill it with `memcastle mine PATH` or `memcastle note TEXT`.")
        return
    for notice in hits.notices:  # First, since they say how to take what follows.
        terminal.note(notice)
    terminal.answer(hits, lambda: _lines(hits, is_by_time=flags["sort"].strip().lower() == "time"))
    if hits and not terminal.wants_json and terminal.castle.threads.are_readable:
        best_id = terminal.castle.drawers.shown_id(hits[0].drawer.id)
        terminal.tell("", dim(f"Read on with `memcastle show {best_id} --around 2`."))
    terminal.mention_next_page(hits, flags["limit"], flags["cursor"])


def _lines(hits: Hits, *, is_by_time: bool) -> Iterable[Line]:
    from memcastle.cli.hit_text import hit_lines  # A pipe does not need it.

    if not hits:
        return ["Nothing matches."]
    return hit_lines(hits, terminal.castle.drawers.shown_id, keep_order=is_by_time)
