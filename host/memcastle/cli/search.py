"""`memcastle search`: find drawers, and show the hits."""

from typing import Annotated, Any

from memcastle.cli.free_text import TAKES_ANY_TEXT
from memcastle.cli.hit_text import hit_lines
from memcastle.cli.parameters import Argument
from memcastle.cli.search_flags import search_keywords, with_search_flags
from memcastle.cli.terminal import terminal
from memcastle.cli.text import dim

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
    is_by_time = flags["sort"].strip().lower() == "time"
    shown_id = terminal.castle.drawers.shown_id
    terminal.answer(hits, lambda: hit_lines(hits, shown_id, keep_order=is_by_time) if hits else ["Nothing matches."])
    if hits and not terminal.wants_json and terminal.castle.threads.are_readable:
        terminal.tell("", dim(f"Read on with `memcastle show {shown_id(hits[0].drawer.id)} --around 2`."))
    terminal.mention_next_page(hits, flags["limit"], flags["cursor"])
