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
_BELONGS_TO_NEXT = ("#", "//", "/*", " *", "--", ";", "@", "[", "template")
_DEFINES = re.compile(r"(?:async |export |pub )?(?:def|class|fn|func|function|impl|type|interface)\b|@")


def starts(path: str, text: str) -> list[int]:
    extension = path.rpartition(".")[2].lower()
    if extension in _MARKDOWN:
        return _headings(text)
    return _definitions(text) if extension in _CODE else []


def _headings(text: str) -> list[int]:
    found, fence = [], ""
    for line in _FENCE_OR_HEADING.finditer(text):
        if not line["fence"]:
            if not fence:
                found.append(line.start())
        elif not fence:
            fence = line["fence"]
        elif line["fence"].startswith(fence) and not line["info"].strip():
            fence = ""
    return found


def _definitions(text: str) -> list[int]:
    """A line at the margin that follows a blank line, or that plainly defines something. So a
    definition keeps the comments and decorators above it."""
    found, in_string, checked = [], False, 0
    for line in _UNINDENTED.finditer(text):
        at = line.end()
        in_string ^= text.count('"""', checked, at) % 2 == 1
        checked = at
        previous = text[text.rfind("\n", 0, at - 1) + 1 : at - 1]
        if in_string or _CONTINUES.match(text, at):
            continue
        if not previous.strip() or (_DEFINES.match(text, at) and not previous.startswith((*_BELONGS_TO_NEXT, ")"))):
            found.append(at)
    return found
