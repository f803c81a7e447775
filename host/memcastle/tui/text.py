"""Make text for the screen. Mined text is a stranger's, so it is only ever given to Textual as a Rich `Text`.

A plain `str` would be read as markup by most widgets.
"""

import re
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.segment import Segment
from rich.table import Table
from rich.text import Text
from textual.color import Color
from textual.filter import LineFilter

from memcastle.model.errors import MemcastleError
from memcastle.model.status import Finding
from memcastle.model.text import printable
from memcastle.wording.common import Fact

# Only the terminal's own colours are used, so that they suit its background, whether that is light or dark.
MATCH = "bold yellow underline"
ACCENT = "cyan"
GOOD = "green"
WARNING = "yellow"
BAD = "red"

FINDING_MARKS = {"ok": ("✓", GOOD), "warning": ("!", WARNING), "error": ("✗", BAD), "skipped": ("-", "dim")}

_TAB_COLUMNS = 4
# What `printable` leaves: the marks of direction, and the separators of lines and paragraphs.
_INVISIBLE = re.compile("[\u061c\u200e\u200f\u2028\u2029]")
_MEASURING_CONSOLE = Console()


def inert(text: str) -> str:
    """Return the text without anything that a terminal would obey, and with spaces for its tabs."""
    return _INVISIBLE.sub("", printable(text)).expandtabs(_TAB_COLUMNS)


def plain(text: str, style: str = "") -> Text:
    """Return any text as it stands, in one style."""
    return Text.assemble((inert(text), style))


def one_line(text: str, style: str = "") -> Text:
    """Return any text with single spaces in place of its line breaks, in one style."""
    return plain(" ".join(inert(text).split()), style)


def dotted(parts: Iterable[str | None], style: str = "dim") -> Text:
    """Return those of the parts that are not empty, with dots between them."""
    return one_line(" · ".join(part for part in parts if part), style)


def clip(text: Text, width: int) -> Text:
    """Return a line in at most `width` columns, of which the last is `…` if it was cut."""
    clipped = text.copy()
    clipped.truncate(max(width, 1), overflow="ellipsis")
    return clipped


def spread(left: Text, right: Text, width: int) -> Text:
    """Return a line of `width` columns with a text at either end. The left one is cut if there is no room."""
    left = clip(left, width - right.cell_len - 1)
    gap = max(width - left.cell_len - right.cell_len, 1)
    return clip(Text.assemble(left, " " * gap, right), width)


def wrap(text: Text, width: int) -> list[Text]:
    """Return a text in rows of at most `width` columns."""
    return list(text.wrap(_MEASURING_CONSOLE, max(width, 1), overflow="fold"))


def wrap_code(line: Text, width: int) -> list[Text]:
    """Return a line of code in rows of at most `width` columns. Later rows keep its indentation."""
    indent = min(len(line) - len(line.plain.lstrip(" ")), width // 2)
    return [Text.assemble(" " * indent, row) for row in wrap(line[indent:], width - indent)]


def error_text(error: MemcastleError) -> Text:
    """Return what went wrong, what to do about it, and the error's code."""
    return Text.assemble(plain(f"{error.message}. ", BAD), plain(f"{error.help} "), plain(f"[{error.code}]", "dim"))


def columns(rows: Iterable[Sequence[Text]]) -> Table:
    """Return rows of two cells, of which the second is wrapped beside the first."""
    table = Table.grid(padding=(0, 2, 0, 0))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def facts_table(facts: Iterable[Fact]) -> Table:
    """Return a table of labels and values. Those without a value are left out."""
    return columns(
        (plain(label, "dim"), plain(value, BAD if label == "Error" else "")) for label, value in facts if value
    )


def findings_table(findings: Iterable[Finding]) -> Table:
    """Return a table of findings, each with its remediation under its summary."""
    rows = []
    for finding in findings:
        label = Text.assemble(FINDING_MARKS[finding.status], " ", plain(finding.area, "dim"))
        remediation = f"\n{finding.remediation}" if finding.remediation else ""
        rows.append((label, plain(finding.summary + remediation)))
    return columns(rows)


class InertFilter(LineFilter):
    """Takes control characters out of every line on its way to the terminal.

    It catches what never passed through `inert`: text that was pasted into a box, or that Markdown spelt as an entity.
    """

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(inert(segment.text), segment.style) for segment in segments]
