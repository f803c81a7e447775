"""Add, change and remove one `[[entry]]` in the config's text, and move nobody else's comment.

tomlkit gives a comment to the table before it, where people mean the table after it. So the text
is cut into sections here, and tomlkit sees only one at a time.
"""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomlkit

from memcastle.config.edit import add_key
from memcastle.model.errors import Conflict

_HEADER = re.compile(r"^[ \t]*\[.*\n?", re.MULTILINE)
_COMMENTS_AT_END = re.compile(r"(?:^[ \t]*#.*\n)*\Z", re.MULTILINE)
# A blank line, and any blank lines and comments from there to the end.
_GAP_AT_END = re.compile(r"(?:^[ \t]*\n(?:^[ \t]*(?:#.*)?\n)*)?\Z", re.MULTILINE)


@dataclass
class _Section:
    """A header and its keys, with the comments that touch them."""

    above: str
    """The comments right above the header."""
    body: str
    gap: str
    """The blank lines after the body and the comments among them, which belong to no section."""

    def __str__(self) -> str:
        return self.above + self.body + self.gap


def put_entry(text: str, kind: str, name: str, values: Mapping[str, Any] | None) -> str:
    """Return `text` with the entry `name` added or changed to hold `values`, or removed if they are `None`.

    Raises `Conflict` unless the edited text parses to exactly what was meant.
    """
    if text and not text.endswith("\n"):
        text += "\n"
    expected = tomllib.loads(text)
    entries = expected.pop(kind, [])
    index = next((index for index, entry in enumerate(entries) if entry["name"] == name), len(entries))
    # Past the end of the list, this adds the entry or does nothing.
    entries[index : index + 1] = [] if values is None else [values]
    if entries:
        expected[kind] = entries
    with suppress(tomllib.TOMLDecodeError):
        edited = _edit(_sections(text), kind, index, values)
        if tomllib.loads(edited) == expected:
            return edited
    raise Conflict(
        "miner::config_file",
        f"the {kind} are written in a form that memcastle cannot edit safely",
        f"Edit the file by hand, or write each as a [[{kind}]] table with its subtables right after it.",
    )


def _edit(sections: list[_Section], kind: str, index: int, values: Mapping[str, Any] | None) -> str:
    """Return the text after adding, removing or changing the entry at `index` among those of `kind`."""
    # Parsed alone, a `[[miners]]` section gives a list, and a subtable such as `[miners.options]` gives a dict.
    parsed = [tomllib.loads(section.body).get(kind) for section in sections]
    starts = [number for number in range(1, len(sections)) if isinstance(parsed[number], list)]
    if index >= len(starts):
        return _append_entry(sections, kind, values)
    start = starts[index]
    end = start + 1
    while end < len(sections) and isinstance(parsed[end], dict):
        end += 1
    if values is None:
        return _remove_sections(sections, start, end)
    _change_entry(sections[start], sections[start + 1 : end], kind, values)
    return _join(sections)


def _append_entry(sections: list[_Section], kind: str, values: Mapping[str, Any] | None) -> str:
    # `miners = []` is how some write that there are none yet.
    sections[0].body = re.sub(rf"(?m)^{kind} *= *\[ *\] *\n", "", sections[0].body)
    text = _join(sections)
    if not values:
        return text
    if text and not text.endswith("\n\n"):
        text += "\n"
    table = tomlkit.table()
    _patch(table, values)
    return f"{text}[[{kind}]]\n{table.as_string()}"


def _remove_sections(sections: list[_Section], start: int, end: int) -> str:
    # Comments that stand apart may be about anything, so they stay.
    loose_comments = "".join(section.gap for section in sections[start:end]).lstrip("\n")
    before = _join(sections[:start])
    after = _join(sections[end:])
    if loose_comments or after:
        return before + loose_comments + after
    return re.sub(r"\n+\Z", "\n", before)


def _change_entry(entry: _Section, subtables: list[_Section], kind: str, values: Mapping[str, Any]) -> None:
    """Change an entry's sections in place. A value that is written as a subtable stays one."""
    remaining = dict(values)
    for section in subtables:
        document = tomlkit.parse(section.body)
        [key] = document.unwrap()[kind]
        parent: Any = document[kind]
        wanted = remaining.pop(key, {})
        _patch(parent[key], wanted)
        section.body = document.as_string() if wanted else ""
    document = tomlkit.parse(entry.body)
    tables: Any = document[kind]
    _patch(tables[0], remaining)
    entry.body = document.as_string()


def _join(sections: list[_Section]) -> str:
    return "".join(str(section) for section in sections)


def _patch(table: Any, values: Mapping[str, Any]) -> None:
    """Make `table` hold exactly `values`, and leave the keys that do not change as they are written."""
    present = table.unwrap()
    for key in present.keys() - values.keys():
        del table[key]
    for key, value in values.items():
        if key not in present:
            add_key(table, key, _inline(value))
        elif isinstance(value, Mapping) and isinstance(present[key], dict):
            _patch(table[key], value)
        elif type(present[key]) is not type(value) or present[key] != value:  # In Python, `1 == True`.
            table[key] = _inline(value)


def _inline(value: Any) -> Any:
    """Return a mapping as an inline table, and any other value as it is."""
    if not isinstance(value, Mapping):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return table


def _sections(text: str) -> list[_Section]:
    """Cut `text` at each header. The first section is what comes before any header."""
    pieces = []
    start = 0
    for header in _HEADER.finditer(text):
        # Inside a long string or a list, what comes before a bracket is not whole TOML.
        piece = text[start : header.start()]
        if _is_whole(piece):
            pieces.append(piece)
            start = header.start()
    sections = []
    above = ""
    for piece in pieces:
        own_text, comments_of_next = _cut(piece, _COMMENTS_AT_END)
        body, gap = _cut(own_text, _GAP_AT_END)
        sections.append(_Section(above, body, gap))
        above = comments_of_next
    # No header follows the last section, so it gives up no comments.
    body, gap = _cut(text[start:], _GAP_AT_END)
    sections.append(_Section(above, body, gap))
    return sections


def _cut(piece: str, ending: re.Pattern[str]) -> tuple[str, str]:
    """Split `piece` where `ending` first matches after whole TOML. The second part is empty if it never does."""
    for match in ending.finditer(piece):
        head = piece[: match.start()]
        if _is_whole(head):
            return head, piece[match.start() :]
    return piece, ""


def _is_whole(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True
