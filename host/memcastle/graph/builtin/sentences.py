"""Find the sentence around an offset, take its markup away, and tell whether it asserts anything."""

import re

from memcastle.graph.builtin import phrases
from memcastle.graph.builtin.prose import BLANK

_REACH_CHARS = 300  # How far a sentence may reach on either side of the offset.
_NEAR_CHARS = 60  # Most start this near, where it is quicker to look first.
_BREAK = re.compile(
    r"[.!?](?<!\b[DMS][rst]\.)(?<!\bMrs\.)(?<!e\.g\.)(?<!\b[A-Z]\.(?= [A-Z]))\*{0,2}(?=\s|\Z)"
    # A line feed ends a sentence too, unless the words around it show that the line was only wrapped.
    r"|\n(?<=[.!?:]\n)|\n(?![a-z])(?<!\b[Ii]f\n)(?<!\bof\n)(?<!\b(?:that|when)\n)(?<!unless\n)(?<!whether\n)"
)
_MARKUP = re.compile(rf"[{BLANK}*_\[\]]")
_BLANKS = re.compile(f"{BLANK}+")
_CODE_WORD = re.compile(r"``?([\w.-]{2,40})``?")
_CODE_VERSION = re.compile(r"``?([>=]{0,2} ?\d[\d.]{0,10}\+?)``?")
_RST_LINK = re.compile(r"`([\w. -]{2,40}) <[^\s>]*+>`")
_LINK = re.compile(r"\[([^\[\]]{1,100}+)\](?:\(([^\s)]*+)\)|\[[^\[\]]{0,40}+\])")
_HOME_PAGE = re.compile(
    r"https?://(?:github\.com/[\w-]++/([\w.-]++)/?\Z|[\w.]++/project/([\w.-]++)|(?:www\.)?([\w-]++)\.)"
)
_EMPHASIS = re.compile(r"\*++|\[\[|\]\]|(?<![^\W_])_++|_++(?![^\W_])")
_OR_LATER = re.compile(r"(?<=[\d+]) \(?(?:or|and) (?:later|newer|higher|above|greater|up)\b\)?")
_WORD = re.compile(r"e\.g|[\w'’]+")


def span_around(prose: str, offset: int) -> tuple[int, int] | None:
    """Return where the sentence that holds an offset starts and ends, or `None` if it is too long to tell."""
    earliest = max(0, offset - _REACH_CHARS)
    latest = offset + _REACH_CHARS
    start = _last_break(prose, max(0, offset - _NEAR_CHARS), offset) or _last_break(prose, earliest, offset)
    closing = _BREAK.search(prose, offset, latest)
    end = closing.end() if closing else len(prose)
    if start < earliest or end > latest:
        return None
    sentence = prose[start:end]
    return end - len(sentence.lstrip()), start + len(sentence.rstrip())


def plain(prose: str, content: str) -> str:
    """Return a piece of prose as one line without emphasis or links. `content` is the same piece before blanking.

    A code span of one word keeps its backticks, and a link to the home page of its own name keeps its brackets.
    """
    text = prose
    if _MARKUP.search(text):
        text = _BLANKS.sub(lambda blanks: _readable(content[blanks.start() : blanks.end()]), text)
        text = _EMPHASIS.sub("", _LINK.sub(_link_text, text))
    return _OR_LATER.sub("", " ".join(text.split())).replace(">=", "≥")


def is_asserted(before: str, after: str) -> bool:
    """Return whether a sentence, cut in two at its object, neither asks, quotes, denies nor doubts."""
    is_quoted = before.count('"') % 2 == 1 or before.count("“") > before.count("”")
    before = before.lower()
    if is_quoted or "?" in after or "n't" in before or "n’t" in before or "[ ]" in before:
        return False
    if not phrases.DOUBTS_BEFORE.isdisjoint(_WORD.findall(before)):
        return False
    return phrases.DOUBTS_AFTER.isdisjoint(_WORD.findall(after.lower().replace("next to", "")))


def _last_break(prose: str, start: int, end: int) -> int:
    """Return where the last sentence that ends between two offsets does so, or 0."""
    return max((found.end() for found in _BREAK.finditer(prose, start, end)), default=0)


def _readable(code: str) -> str:
    """Return what a sentence keeps of something that was blanked."""
    text = _CODE_VERSION.fullmatch(code) or _RST_LINK.fullmatch(code)
    if text:
        return text[1]
    word = _CODE_WORD.fullmatch(code)
    return f"`{word[1]}`" if word else BLANK


def _link_text(link: re.Match[str]) -> str:
    text, target = link.groups("")
    home = _HOME_PAGE.match(target.lower())
    return f"[{text}]" if home and text.lower() in home.groups() else text
