"""Find where the parts of a file start: headings in Markdown, top-level definitions in code."""

import re

_MARKDOWN = {"md", "markdown", "mdx", "mdown", "mkd", "qmd", "rmd"}
_CODE = set(
    """c cc clj cpp cs css cxx dart el erl ex exs go h hpp hs java jl js jsx kt lua m mjs ml nim php pl
    proto py pyi r rb rs scala scss sh sql swift tf ts tsx wit zig""".split()
)

_FENCE_OR_HEADING = re.compile(
    r"^(?: {0,3}(?P<fence>`{3,}|~{3,})(?P<info>.*)| {0,3}#{1,6}[ \t]|\S.*+\n(?:={3,}|-{3,})[ \t]*$)", re.MULTILINE
)
_UNINDENTED = re.compile(r"\n(?=[^\s)\]}{])")
_CONTINUES = re.compile(r"(?:end|else|elif|elsif|except|finally|fi|done|esac|where)\b|\"\"\"|'''")
# How comments, decorators and attributes start, and the last line of a long decorator.
_BELONGS_TO_NEXT = ("#", "//", "/*", " *", "--", ";", "@", "[", "template", ")")
_DEFINES = re.compile(r"(?:async |export |pub )?(?:def|class|fn|func|function|impl|type|interface)\b|@")


def starts(path: str, text: str) -> list[int]:
    """Return the offsets at which a file's parts start. There are none unless its extension is Markdown's or code's."""
    extension = path.rpartition(".")[2].lower()
    if extension in _MARKDOWN:
        return _headings(text)
    return _definitions(text) if extension in _CODE else []


def _headings(text: str) -> list[int]:
    """Return the offsets of the headings that are not in a fenced block of code."""
    offsets = []
    open_fence = ""
    for line in _FENCE_OR_HEADING.finditer(text):
        if not line["fence"]:
            if not open_fence:
                offsets.append(line.start())
        elif not open_fence:
            open_fence = line["fence"]
        elif line["fence"].startswith(open_fence) and not line["info"].strip():
            open_fence = ""
    return offsets


def _definitions(text: str) -> list[int]:
    """Return the offsets of the unindented lines that follow a blank line, or that plainly define something.

    So a definition keeps the comments and decorators above it.
    """
    offsets = []
    in_string = False
    counted_to = 0
    for line_feed in _UNINDENTED.finditer(text):
        start = line_feed.end()
        if text.count('"""', counted_to, start) % 2 == 1:
            in_string = not in_string
        counted_to = start
        if in_string or _CONTINUES.match(text, start):
            continue
        previous_start = text.rfind("\n", 0, start - 1) + 1
        previous_line = text[previous_start : start - 1]
        follows_blank = not previous_line.strip()
        if follows_blank or (_DEFINES.match(text, start) and not previous_line.startswith(_BELONGS_TO_NEXT)):
            offsets.append(start)
    return offsets
