"""Take out of Markdown the parts in which GitHub links no references: code, HTML comments and the texts of links."""

import re
from collections.abc import Iterator

_QUOTE_MARKS = re.compile(r"(?: {0,3}> ?)*")
_LIST_MARK = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s")
_FENCE = re.compile(r"\s*(?:(?:[-*+]|\d{1,9}[.)])\s+)?(?P<fence>`{3,}(?!.*`)|~{3,})")
_OPENER = re.compile(r"\\.|`+|<!--|<(?P<tag>code|pre|a)\b(?P<attributes>[^<>]*)>", re.IGNORECASE)
_HREF = re.compile(r"""href=["']?([^"'\s]+)""", re.IGNORECASE)
_LINK = re.compile(r"\[[^\[\]]*\]\(([^()\s]*)(?:\s[^()]*)?\)")
_GAP = "\ufffc"  # Stands for what was taken out, so that the words around it do not meet.


def prose_of(text: str) -> str:
    """Return a text without its code and its comments, and with each link replaced by its URL."""
    prose = "\n".join(_lines_outside_code_blocks(text))
    prose = "".join(_parts_outside_spans(prose))
    return _LINK.sub(r" \1 ", prose)


def _lines_outside_code_blocks(text: str) -> Iterator[str]:
    """Yield the lines of a text, and an empty one for each that is in a fenced or an indented block."""
    fence = ""
    in_list = False
    in_paragraph = False
    for quoted_line in text.splitlines():
        line = _QUOTE_MARKS.sub("", quoted_line, count=1)
        content = line.strip()
        opening = _FENCE.match(line)
        is_indented = line.startswith(("    ", "\t"))
        if fence:
            if content.startswith(fence) and not content.strip(fence[0]):
                fence = ""
            line = ""
        elif is_indented and not in_paragraph and not in_list:
            line = ""
        elif opening:
            fence = opening["fence"]
            line = ""
        elif content:
            continues_item = in_list and (in_paragraph or line[0].isspace())
            in_list = continues_item or bool(_LIST_MARK.match(line))
        in_paragraph = bool(line.strip())
        yield line if in_paragraph else ""


def _parts_outside_spans(text: str) -> Iterator[str]:
    """Yield a text in parts, without its code spans, its HTML comments, and its `code`, `pre` and `a` elements."""
    unclosed_until: dict[str, int] = {}  # Spares searching the same stretch again for a closer that it lacks.
    done = 0
    for opener in _OPENER.finditer(text):
        if opener.start() < done or opener[0].startswith("\\"):
            continue
        closer = _closer_of(opener)
        if opener.start() < unclosed_until.get(closer, 0):
            continue
        closed = re.compile(closer, re.IGNORECASE).search(text, opener.end())
        if not closed or closed[0] == "\n\n":
            unclosed_until[closer] = closed.end() if closed else len(text)
            continue
        href = _HREF.search(opener["attributes"] or "")
        yield text[done : opener.start()]
        yield f" {href[1]} " if href else _GAP
        done = closed.end()
    yield text[done:]


def _closer_of(opener: re.Match[str]) -> str:
    """Return the pattern of what ends a span. For a code span it also matches the end of the paragraph."""
    if opener["tag"]:
        return f"</{opener['tag'].lower()}>"
    if opener[0] == "<!--":
        return "-->"
    return f"(?<!`)`{{{len(opener[0])}}}(?!`)|\n\n"
