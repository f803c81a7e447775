"""Estimate how wide a label is drawn, since the server does not know the browser's font."""

import unicodedata

from memcastle.model.text import one_line

_MOST_CHARS = 200
_NARROW_EMS = 0.38
_NARROW = frozenset(" !'(),-./:;I[]fijlrt|")
_BROAD = frozenset("%@MWmw…")


def width_of(text: str, font_size: float) -> float:
    """Return a width, in pixels, that few fonts exceed."""
    return font_size * sum(map(_ems, text))


def fitted(text: str, font_size: float, width: float) -> str:
    """Return a text on one line that fits a width. A long one loses its middle, since names often differ at the end."""
    text = one_line(text, _MOST_CHARS)
    kept = min(len(text), int(width / (font_size * _NARROW_EMS)) + 1)  # No more than so many could fit.
    shown = text
    while kept > 1 and width_of(shown, font_size) > width:
        kept -= 1
        tail = kept // 3
        shown = f"{text[: kept - tail].rstrip()}…{text[len(text) - tail :].lstrip()}"
    return shown


def _ems(character: str) -> float:
    if unicodedata.combining(character):
        return 0
    if unicodedata.category(character) == "So":  # Such as an emoji.
        return 1.3
    if character in _BROAD or unicodedata.east_asian_width(character) in ("W", "F"):
        return 1
    if character in _NARROW:
        return _NARROW_EMS
    return 0.74 if character.isupper() else 0.61
