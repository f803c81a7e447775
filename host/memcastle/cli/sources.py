"""`memcastle sources`: list the sources, and what has been mined."""

from collections.abc import Iterator

from memcastle.cli.source_text import source_table
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, abbreviate_home, dim, local_time, table


def sources() -> None:
    """List the sources, and what has been mined with them."""
    adapters = terminal.castle.sources.list()
    mined = terminal.castle.sources.mined()

    def lines() -> Iterator[Line]:
        yield from source_table(adapters)
        yield ""
        rows = []
        for origin in mined:
            name = f"{origin.source} {abbreviate_home(origin.locator)}"
            if origin.account:
                name += f" ({origin.account})"
            rows.append((name, f"{origin.documents:,}", local_time(origin.last_run_at), dim(origin.id)))
        yield from table(rows, ("MINED", "DOCUMENTS", "LAST RUN", "ID"), if_empty="Nothing has been mined yet.")

    terminal.answer({"adapters": adapters, "sources": mined}, lines)
