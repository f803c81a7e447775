"""Make text safe to store and to show."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import pairwise

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[@-~])?")
_CONTROL_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-B0-2])")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def storable(text: str) -> str:
    """Without NUL, which databases refuse, or lone surrogates, which UTF-8 cannot hold."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def strip_colours(text: str) -> str:
    """Without a terminal's colours and cursor moves, whose last letter would stick to the next word."""
    return _CONTROL_SEQUENCE.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """Without anything that a terminal would obey. Line feeds and tabs stay."""
    return _CONTROL.sub("", _ESCAPE.sub("", text))


def as_texts(given: str | Iterable[str]) -> list[str]:
    """Return an argument that takes several texts as a list. A lone text is one item, and not its letters."""
    return [given] if isinstance(given, str) else list(given)


def split_at(text: str, offsets: Iterable[int]) -> list[str]:
    return [text[start:end] for start, end in pairwise([0, *offsets, len(text)])]


def shorten(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, with a space after it, or nothing."""
    close = get_close_matches(word.lower(), list(choices), n=1)
    return f"Did you mean `{close[0]}`? " if close else ""


def mebibytes(size: int) -> str:
    return f"{size >> 20} MiB"
