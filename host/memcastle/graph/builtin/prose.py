"""Find the prose in a drawer. All else is blanked out in place, so that an offset means the same in both texts."""

import re

from memcastle.graph.builtin.words import word_set
from memcastle.model.drawers import Drawer

BLANK = "\0"
"""What stands for each character that is not prose."""

_PROSE_SUFFIXES = word_set("md markdown mdx txt text rst adoc asciidoc org eml")
_PROSE_WITHOUT_SUFFIX = word_set("readme notes todo news changelog changes history authors contributing")
_BOILERPLATE = ("license", "licence", "copying", "cmakelists", "requirements")

# Each pattern starts with a literal, for which the search is quick. None looks at a character more than a few times.
_FENCE = re.compile(r"\n[ \t>]{0,12}+(```++|~~~++)([^\n`]*+)(?![^\n])")
_TOOL_OUTPUT = re.compile(r"\n### tool output\b.*?(?=\n### (?:user|assistant)(?: · |\n)|\Z)", re.DOTALL)
_CODE_SPAN = re.compile(r"``?+[^`\n]*+`{0,2}")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_OTHER_LINE = re.compile(
    r"""
    \n(?=[\[ \t])(?:
        \[(?:tool|failed|branch|bash|file|canvas)\b  # An agent's activity.
        | (?:[ ]{4}|\t)[ \t]*+(?![-*+][ ]|\d{1,3}\.[ ])  # Indented code, which a nested list is not.
    )[^\n]*+
    """,
    re.VERBOSE,
)

_CONTEXT_CHARS = 200
_CODE_MARKS = re.compile(r'[{}=\\\x1b│]|":|::|\(\)|//[ ]|/\*|\);|\.\w{1,4}:\d|Error:')
_HEADING = re.compile(r"[ >]{0,4}#{1,6} ")
_MINOR_WORDS = word_set("a an and as at by for from in into of on or over the to via vs with")
_TITLE_WORDS = 3
_GERMAN_WORDS = word_set(
    """
    aber auch auf aus bei beim das dass dem den der des die diese ein eine einem einen einer für habe haben ich im ist
    kann kein keine meine mit nach nicht noch oder sich sie sind und vom von werden wir wird wurde zu zum zur über
    """
)
_PARTICLES = word_set("der den des die im von zu mit")


def file_name_of(drawer: Drawer) -> str:
    """Return the name, in lower case, of the file that a drawer was mined from. It is empty if there is none."""
    if drawer.source.kind != "file" or not drawer.source.origin or not drawer.source.uri:
        return ""
    return drawer.source.uri.replace("\\", "/").rpartition("/")[2].lower()


def holds_prose(drawer: Drawer) -> bool:
    """Return whether a drawer is anything but a part of a source file, a data file or a licence."""
    file_name = file_name_of(drawer)
    if not file_name:
        return True
    if file_name.startswith(_BOILERPLATE):
        return False
    return file_name in _PROSE_WITHOUT_SUFFIX or file_name.rpartition(".")[2] in _PROSE_SUFFIXES


def prose_of(drawer: Drawer) -> str:
    """Return a drawer's text with `BLANK` in place of code, HTML comments, and tools' activity and output."""
    # With a line feed before it, the first line is like any other. A BOM and a carriage return become blank space.
    text = "\n" + drawer.content.replace("\r", " ").replace("\ufeff", "\n")
    if drawer.source.kind == "transcript":
        text = _TOOL_OUTPUT.sub(_blank_lines, text)
    text = _OTHER_LINE.sub(_blank_lines, _without_fences(text, _is_continuation(drawer)))
    if "`" in text:
        text = _CODE_SPAN.sub(_blank, text)
    if "<" in text:
        text = _COMMENT.sub(_blank, text)
    return text[1:]


def _is_continuation(drawer: Drawer) -> bool:
    """Return whether a drawer goes on where another of its document stopped."""
    return drawer.source.origin is not None and drawer.source.origin.chunk > 0


def line_around(text: str, offset: int) -> str:
    """Return the line that holds an offset or, of a long line, the part that is near it."""
    before = text[max(0, offset - _CONTEXT_CHARS) : offset]
    after = text[offset : offset + _CONTEXT_CHARS]
    return before.rpartition("\n")[2] + after.partition("\n")[0]


def looks_like_code(line: str) -> bool:
    """Return whether a line seems to be code, data or a stack trace that was pasted without a fence."""
    return _CODE_MARKS.search(line) is not None


def capitals_mark_names(line: str) -> bool:
    """Return whether a capital in this line says anything. In code, in Title Case and in German, it does not."""
    words = line.split()
    return not (_is_german(words) or _is_title(line, words) or looks_like_code(line))


def _is_german(words: list[str]) -> bool:
    found = _GERMAN_WORDS.intersection(words)
    opens_in_german = bool(words) and words[0].lower() in _GERMAN_WORDS
    return opens_in_german or len(found) > 1 or not found <= _PARTICLES


def _is_title(line: str, words: list[str]) -> bool:
    if any(word.islower() and word not in _MINOR_WORDS for word in words):
        return False
    if _HEADING.match(line):
        return True
    is_sentence = line.rstrip().endswith((".", "!", "?"))
    return not is_sentence and sum(word[0].isupper() for word in words) >= _TITLE_WORDS


def _without_fences(text: str, may_start_in_code: bool) -> str:
    if "`" not in text and "~" not in text:
        return text
    fences = list(_FENCE.finditer(text))
    parts = []
    position = 0
    opening = fences[0][1] if may_start_in_code and _starts_in_code(fences) else None
    for fence in fences:
        if opening is None:
            parts.append(text[position : fence.start() + 1])
            position = fence.start() + 1
            opening = fence[1]
        elif fence[1].startswith(opening) and not fence[2].strip():
            parts.append(BLANK * (fence.end() - position))
            position = fence.end()
            opening = None
    parts.append(text[position:] if opening is None else BLANK * (len(text) - position))
    return "".join(parts)


def _starts_in_code(fences: list[re.Match[str]]) -> bool:
    """Return whether the first fence closes a block, given that one which names a language opens a block."""
    for count_before, fence in enumerate(fences):
        if fence[2].strip():
            return count_before % 2 == 1
    return len(fences) % 2 == 1


def _blank(match: re.Match[str]) -> str:
    return BLANK * len(match[0])


def _blank_lines(match: re.Match[str]) -> str:
    return "\n" + BLANK * (len(match[0]) - 1)
