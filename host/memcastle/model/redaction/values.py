"""Read the value that follows a label or a flag: find where it ends, with or without quotes."""

import re
from typing import NamedTuple

from memcastle.model import deferred
from memcastle.model.redaction.spans import Secret

CUT = r"""(?: ?\[?(?:…|\.\.\.)|[\s"'\\}\]]{0,8}\Z)"""
"""Matches where a text may have been cut off: before an ellipsis, or at its end."""

_JUDGED_CHARS = 200  # No more of a value is read until it is known to be a secret.
_CLOSERS = {")": "(", "]": "[", "}": "{", ">": "<"}
_CLOSING_QUOTES = {"“": "”", "‘": "’"}

_CUT = deferred.pattern(CUT)
_OPENING_QUOTE = deferred.pattern(r"""(?:[bruf]{1,2}|[$@NE])?(\"\"\"|'''|["'`“‘])""")
# One character of a value without quotes.
_BARE_CHARACTER = r"""(?x:
    (?! [&,;][A-Za-z_][\w.-]{0,30}= | ;[A-Z][a-z]+\ [A-Za-z]+= | && | &amp; | </ | <br | \]\]> | \.\.\. | \[… )
    (?: [^\s"'`\\…”’、。，（）] | (?<=\w)["'`](?=\w) | \\(?![\s"'\\/nrtu]) )
)"""
_BARE = deferred.pattern(f"{_BARE_CHARACTER}{{1,{_JUDGED_CHARS}}}+")
_REST_OF_BARE = deferred.pattern(f"{_BARE_CHARACTER}*+")
_ELLIPSIS = deferred.pattern(r" ?\[?(?:…|\.\.\.)")
_UNCLOSED_WORD = deferred.pattern(r"""[^\s"']*""")
# What follows a quote that ends a string, as in `"password=" + value + "&"`.
_AFTER_A_STRING = deferred.pattern(r"\s|[),;+\]}.%](?:.{0,80}?\s|.{0,80}[(,+:=\[{.]$|\W{0,8}$)")


class Value(NamedTuple):
    """A value in a text, without its quotes."""

    source: str
    """The whole text."""
    start: int
    end: int
    is_quoted: bool

    @property
    def text(self) -> str:
        """As much of the value as is needed to judge it."""
        return self.source[self.start : min(self.end, self.start + _JUDGED_CHARS)]

    @property
    def is_cut(self) -> bool:
        """Whether it may be only the head of a longer value."""
        return is_cut_at(self.source, self.end)

    @property
    def is_before_ellipsis(self) -> bool:
        """Whether it is surely only the head of a longer value."""
        return self.is_followed_by(_ELLIPSIS)

    def is_followed_by(self, pattern: re.Pattern[str]) -> bool:
        """Return whether the pattern matches just after the value."""
        return pattern.match(self.source, self.end) is not None

    def as_secret(self, kind: str) -> Secret:
        """Return the whole value as a secret of that kind."""
        end = self.end
        if not self.is_quoted and end - self.start == _JUDGED_CHARS:
            rest = _REST_OF_BARE.match(self.source, end)
            assert rest
            end = rest.end()
        return Secret(self.start, end, kind)


def is_cut_at(text: str, offset: int) -> bool:
    """Return whether the text may have been cut off at this offset."""
    return _CUT.match(text, offset) is not None


def value_of_group(match: re.Match[str], group: str) -> Value:
    """Return a group of a match as a value whose end is certain, as if it had quotes."""
    return Value(match.string, match.start(group), match.end(group), is_quoted=True)


def read_value(text: str, start: int) -> Value | None:
    """Return the value that starts at this offset, or `None` if there is none."""
    quote = _OPENING_QUOTE.match(text, start)
    if quote:
        return read_quoted(text, quote.end(), quote[1])
    bare = _BARE.match(text, start)
    if not bare:
        return None
    word = bare[0] if len(bare[0]) == _JUDGED_CHARS else _without_punctuation(bare[0])
    return Value(text, start, start + len(word), is_quoted=False) if word else None


def read_quoted(text: str, start: int, quote: str) -> Value | None:
    """Return the value from this offset to the closing quote, or `None` if there is none."""
    opening = quote[0]
    closing = _CLOSING_QUOTES.get(opening, opening)
    # A quote is escaped by a backslash or, in SQL and YAML, by another. `re` keeps these few patterns compiled.
    pattern = re.compile(rf"(?:[^{opening}{closing}\\\r\n]|\\[^nr\r\n]|(?<=\w)''(?=\w))*+")
    body = pattern.match(text, start)
    assert body
    end = body.end()
    if _AFTER_A_STRING.match(body[0][:_JUDGED_CHARS]):
        return None
    if not text.startswith(closing, end):
        end = _end_of_unclosed(text, start, end)
    return Value(text, start, end, is_quoted=True) if end > start else None


def _end_of_unclosed(text: str, start: int, line_end: int) -> int:
    """Return where a value ends whose closing quote is missing: at the cut if there is one, or after its first word."""
    ellipsis = _ELLIPSIS.search(text, start, line_end)
    if ellipsis:
        return ellipsis.start()
    if is_cut_at(text, line_end):
        return start + len(text[start:line_end].rstrip("\"'} "))
    word = _UNCLOSED_WORD.match(text, start, line_end)
    assert word
    return word.end()


def _without_punctuation(word: str) -> str:
    """Return a word without the punctuation after it, which belongs to the sentence or the code around it."""
    while word:
        last = word[-1]
        closes_nothing = last in _CLOSERS and word.count(last) > word.count(_CLOSERS[last])
        if last not in ",;." and not closes_nothing:
            break
        word = word[:-1]
    return word
