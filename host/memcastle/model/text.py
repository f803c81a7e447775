"""Make text safe to store and to show."""

from collections.abc import Iterable
from itertools import pairwise

from memcastle.model.deferred import pattern

_SURROGATE = pattern("[\ud800-\udfff]")
# Any escape: a control sequence, a string such as a window's title or a hyperlink, or ESC with one character or none.
_ESCAPE = pattern(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[@-~])?")
# Only control sequences and choices of a character set, which never hold text.
_CONTROL_SEQUENCE = pattern(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-B0-2])")
# Control characters other than tab and line feed, those that reorder text, and lone surrogates.
_CONTROL = pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def storable(text: str) -> str:
    """Return the text without NUL, which databases refuse, or lone surrogates, which UTF-8 cannot hold."""
    text = text.replace("\0", "")
    return text if text.isascii() or is_encodable(text) else _SURROGATE.sub("\ufffd", text)


def is_encodable(text: str) -> bool:
    """Return whether UTF-8 can hold a text. Trying it is many times quicker than searching for surrogates."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def strip_colours(text: str) -> str:
    """Return the text without colours and cursor moves, whose last letter would stick to the next word."""
    return _CONTROL_SEQUENCE.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """Return the text without anything that a terminal would obey. Line feeds and tabs stay."""
    if text.isprintable():  # Most are, and this is far quicker than the patterns.
        return text
    return _CONTROL.sub("", _ESCAPE.sub("", text))


def as_texts(given: str | Iterable[str]) -> list[str]:
    """Return an argument that takes several texts as a list. A lone text is one item, and not its letters."""
    return [given] if isinstance(given, str) else list(given)


def split_at(text: str, offsets: Iterable[int]) -> list[str]:
    """Return the parts of a text between ascending offsets."""
    return [text[start:end] for start, end in pairwise([0, *offsets, len(text)])]


def shorten(text: str, max_chars: int) -> str:
    """Return the text in at most `max_chars` characters, of which the last is `…` if it was cut."""
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def one_line(text: str, max_chars: int) -> str:
    """Return the start of a text as one printable line of at most `max_chars` characters."""
    return shorten(" ".join(printable(" ".join(text.split())).split()), max_chars)


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 drawer` or `2,000 drawers`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest choice, with a space after it, or "" if none is near."""
    from difflib import get_close_matches  # Only a mistake pays for this import.

    close = get_close_matches(word.lower(), list(choices), n=1)
    return f"Did you mean `{close[0]}`? " if close else ""


def mebibytes(size: int) -> str:
    """Return a number of bytes as whole mebibytes, such as `4 MiB`."""
    return f"{size >> 20} MiB"
