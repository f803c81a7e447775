"""Add and delete single values in the text of a JSON file, and leave every other character as it is.

The text may have comments and trailing commas. Its top value is an object.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])", re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")
_SPACE = re.compile(r"\s*")
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)
_DEFAULT_INDENT = "  "
_DECODER = json.JSONDecoder()

Location = Sequence[str | int]
"""The keys and list positions that lead to a value."""


class _Member(NamedTuple):
    """Where a member of an object, or an element of a list, lies in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


class _Container(NamedTuple):
    """An object or a list: where its brackets are, and its members."""

    opening: int
    closing: int
    members: list[_Member]

    def member(self, key: str | int) -> _Member:
        """Return the member with this key. Of two, it is the last that counts."""
        return next(member for member in reversed(self.members) if member.key == key)


def parse(text: str) -> Any:
    """Return the text's value, or raise `json.JSONDecodeError`."""
    bare = _STRING_OR_TRAILING_COMMA.sub(lambda match: " " if match[1] else match[0], _without_comments(text))
    return json.loads(bare)


def add(text: str, location: Location, value: Any) -> str:
    """Return the text with a new last member in an object or a list, laid out as its neighbours are."""
    *parent, key = location
    bare = _without_comments(text)
    container = _find(bare, parent)
    label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
    inside = text[container.opening + 1 : container.closing]

    if container.members:
        last = container.members[-1]
        has_trailing_comma = "," in bare[last.end : container.closing]
        comma_before, comma_after = ("", ",") if has_trailing_comma else (",", "")
        last_end = last.end
    else:
        comma_before, comma_after = "", ""
        last_end = container.opening + 1
    # The new member goes after any comments that follow the last one.
    position = container.opening + 1 + len(inside.rstrip())

    if container.members and "\n" not in inside:
        added = f" {label}{json.dumps(value, ensure_ascii=False)}{comma_after}"
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        step = _indent_step(bare)
        outer_indent = _indent_at(text, container.opening)
        indent = _indent_at(text, container.members[-1].start) if container.members else outer_indent + step
        lines = (label + json.dumps(value, ensure_ascii=False, indent=step)).split("\n")
        added = "".join(newline + indent + line for line in lines) + comma_after
        if "\n" not in inside:
            added += newline + outer_indent
    return text[:last_end] + comma_before + text[last_end:position] + added + text[position:]


def delete(text: str, location: Location) -> str:
    """Return the text without a member and its comma. The comments around it stay."""
    *parent, key = location
    bare = _without_comments(text)
    container = _find(bare, parent)
    member = container.member(key)

    start = len(text[: member.start].rstrip())
    follows_comment = bare[start - 1] != text[start - 1]
    after = _skip(_SPACE, bare, member.end)
    ends_its_line = text[member.end :].lstrip(", \t").startswith(("\r", "\n"))
    if follows_comment and not ends_its_line:
        start = member.start  # Otherwise what follows would join the comment's line.

    if bare[after] == ",":
        before = text[:start]
        rest = text[member.end : after] + text[after + 1 :]
    elif len(container.members) > 1:
        comma = bare.rindex(",", 0, member.start)
        before = text[:comma] + text[comma + 1 : start]
        rest = text[member.end :]
    else:
        before = text[:start]
        rest = text[member.end :]

    closing = text[container.closing :]
    is_now_empty = len(before) == container.opening + 1 and rest.lstrip() == closing
    return before + (closing if is_now_empty else rest)


def has_comments(text: str, location: Location) -> bool:
    """Return whether there is a comment inside an object or a list."""
    bare = _without_comments(text)
    container = _find(bare, location)
    return bare[container.opening : container.closing] != text[container.opening : container.closing]


def _without_comments(text: str) -> str:
    """Return the text with spaces in place of its comments, so that all else keeps its position and its line."""
    return _STRING_OR_COMMENT.sub(_blank_comment, text)


def _blank_comment(match: re.Match[str]) -> str:
    found = match[0]
    return found if found.startswith('"') else re.sub(r"[^\n]", " ", found)


def _find(bare: str, location: Location) -> _Container:
    """Return the object or list at a location, in a text without comments."""
    container = _scan(bare, _skip(_SPACE, bare, 0))
    for key in location:
        container = _scan(bare, container.member(key).value_start)
    return container


def _scan(bare: str, opening: int) -> _Container:
    """Return the object or list that opens at a position."""
    members: list[_Member] = []
    start = _skip(_SPACE, bare, opening + 1)
    while bare[start] not in "}]":
        if bare[opening] == "{":
            key, key_end = _DECODER.raw_decode(bare, start)
            value_start = _skip(_SEPARATORS, bare, key_end)
        else:
            key, value_start = len(members), start
        end = _value_end(bare, value_start)
        members.append(_Member(key, start, value_start, end))
        start = _skip(_SEPARATORS, bare, end)
    return _Container(opening, start, members)


def _value_end(bare: str, start: int) -> int:
    try:
        return _DECODER.raw_decode(bare, start)[1]
    except json.JSONDecodeError:  # The value has a trailing comma somewhere inside.
        return _scan(bare, start).closing + 1


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    assert match is not None  # Each of the patterns matches the empty text.
    return match.end()


def _indent_at(text: str, position: int) -> str:
    """Return the indentation of the line that a position is on."""
    line_start = text.rfind("\n", 0, position) + 1
    return text[line_start : _skip(_INDENT, text, line_start)]


def _indent_step(bare: str) -> str:
    """Return one level of the file's indentation."""
    match = _FIRST_INDENT.search(bare)
    return match[0] if match else _DEFAULT_INDENT
