"""`memcastle sources`."""

from collections.abc import Iterator

from memcastle.cli.source_text import source_table
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, abbreviate_home, dim, local_time, table


def sources() -> None:
    """List the sources, and what has been mined with them."""
    adapters, mined = terminal.castle.sources.list(), terminal.castle.sources.mined()

    def lines() -> Iterator[Line]:
        yield from source_table(adapters)
        yield ""
        rows = [
            (
                f"{each.source} {abbreviate_home(each.locator)}" + (f" ({each.account})" if each.account else ""),
                f"{each.documents:,}",
                local_time(each.last_run_at),
                dim(each.id),
            )
            for each in mined
        ]
        yield from table(rows, ("MINED", "DOCUMENTS", "LAST RUN", "ID"), if_empty="Nothing has been mined yet.")

    terminal.answer({"adapters": adapters, "sources": mined}, lines)
