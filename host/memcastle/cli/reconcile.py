"""`memcastle reconcile`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memcastle.cli.options import Yes
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.running import offer_to_enable, read_words
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, abbreviate_home, bold, dim, good, table, warn
from memcastle.model.reconciliation import Reconciliation

_SHOWN = 30


def reconcile(
    words: Annotated[list[str], typer.Argument(metavar="(PATH | SOURCE [PLACE]) [KEY=VALUE]...")], yes: Yes = False
) -> None:
    """Compare the palace with a source's origin, and change nothing.

    \b
    filed    the palace has its text
    missing  the origin has it, and the palace does not
    stale    the origin's text has changed
    gone     the palace has it, and the origin no longer does
    unknown  it could not be read, or an option left it out
    """
    source, locator, options = read_words(words, terminal.castle.sources.names())
    offer_to_enable(source)
    with ProgressDisplay(f"Reading {abbreviate_home(locator or source)}") as display:
        found = terminal.castle.reconcile(source, locator, options, yes=yes, observer=display)
    terminal.answer(found, lambda: _lines(found))


def _lines(found: Reconciliation) -> Iterator[Line]:
    counts, drawers = found.counts(), found.drawers()
    yield bold(f"{found.source} {abbreviate_home(found.locator)}")
    rows = [
        ("Documents", ", ".join(f"{number:,} {status}" for status, number in counts.items() if number) or "none"),
        ("Drawers", f"{drawers['searchable']:,} searchable, {drawers['lagging']:,} lagging"),
        *(("Skipped", f"{skip['count']:,} × {skip['reason']}") for skip in found.skips),
    ]
    yield from table([(dim(label), text) for label, text in rows], indent="  ")
    odd = [(warn(status), abbreviate_home(place)) for place, status in found.places().items() if status != "filed"]
    yield ""
    yield from table(odd if terminal.verbosity else odd[:_SHOWN], indent="  ")
    if len(odd) > _SHOWN and not terminal.verbosity:
        yield dim(f"  and {len(odd) - _SHOWN:,} more; -v shows them")
    behind = counts["missing"] or counts["stale"]
    yield ("Mine it to bring the palace up to date." if behind else good("The palace has all that could be read."))
