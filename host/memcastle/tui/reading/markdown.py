"""Render Markdown and source code as rows of styled text. No link is live, and HTML is shown as it is written."""

from typing import ClassVar

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from memcastle.tui.text import ACCENT, inert, wrap, wrap_code

# A longer text, such as a pasted log, is shown as it is stored. Parsing or colouring it would take seconds.
_MAX_STYLED_CHARS = 50_000
_CODE_THEME = "ansi_light"  # It has neither white nor black, so it reads on any background.
_CODE_MARGIN = "│ "

# Rich would drop HTML, the definitions of links, and the addresses of images.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable(["image", "reference"])
_STYLES = {
    **{f"markdown.h{level}": "bold" for level in range(2, 7)},
    "markdown.code": ACCENT,
    "markdown.code_block": "none",
    "markdown.block_quote": "italic",
    "markdown.link": "none",
    "markdown.link_url": "dim",
    "markdown.table.border": "dim",
    "markdown.table.header": "bold",
}


class _Heading(markdown.Heading):
    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _CodeBlock(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in coloured_lines(self.text.plain.rstrip(), self.lexer_name):
            for row in wrap_code(line, options.max_width - len(_CODE_MARGIN)):
                yield Text.assemble((_CODE_MARGIN, "dim"), row)


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.show_edge = False
            for column in table.columns:
                column.overflow = "fold"  # Rich would cut long words short.
            yield table


class _Markdown(markdown.Markdown):
    elements = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _CodeBlock,
        "code_block": _CodeBlock,
        "table_open": _Table,
    }

    def __init__(self, text: str, *, keeps_breaks: bool) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for block in self.parsed:
            for token in block.children or ():
                if keeps_breaks and token.type == "softbreak":
                    token.type = "hardbreak"


def markdown_rows(text: str, width: int, *, keeps_breaks: bool) -> list[Text]:
    """Return Markdown as rows of at most `width` columns. With `keeps_breaks`, as in a chat, no lines are joined."""
    text = inert(text)
    if len(text) > _MAX_STYLED_CHARS:
        return wrap(Text(text), width)
    console = Console(width=width, theme=Theme(_STYLES), highlight=False, markup=False, emoji=False)
    rows: list[Text] = []
    for segments in console.render_lines(_Markdown(text, keeps_breaks=keeps_breaks), pad=False):
        row = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        row.rstrip()
        if rows or row:  # Rich starts a list with an empty row.
            rows.append(row)
    return rows


def coloured_lines(code: str, language: str) -> list[Text]:
    """Return each line of some code, coloured if Pygments knows its language."""
    code = inert(code)
    if len(code) > _MAX_STYLED_CHARS:
        language = "text"
    lines = Syntax("", language, theme=_CODE_THEME).highlight(code).split(allow_blank=True)
    return list(lines)[: code.count("\n") + 1]  # Pygments ends the last line.


def language_of(path: str) -> str:
    """Return Pygments' name for the language of a file."""
    return Syntax.guess_lexer(path)
