"""Add, change and remove one `[[entry]]` in the config's text, and move nobody else's comment.

tomlkit gives a comment to the table before it, where people mean the table after it. So the text
is cut into sections here, and tomlkit sees only one at a time.
"""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import tomlkit

from memcastle.config.edit import add_key
from memcastle.model.errors import Conflict

_HEADER = re.compile(r"^[ \t]*\[.*\n?", re.MULTILINE)
_COMMENTS_AT_END = re.compile(r"(?:^[ \t]*#.*\n)*\Z", re.MULTILINE)
_LOOSE_END = re.compile(r"(?:^[ \t]*\n(?:^[ \t]*(?:#.*)?\n)*)?\Z", re.MULTILINE)


@dataclass
class _Section:
    """A header and its keys, with the comments that touch them. `gap` belongs to nobody."""

    above: str
    body: str
    gap: str

    def __str__(self) -> str:
        return self.above + self.body + self.gap


def put_entry(text: str, kind: str, name: str, values: Mapping[str, Any] | None) -> str:
    """With `None` for its values, the entry is removed."""
    text += "\n" if text and not text.endswith("\n") else ""
    expected = tomllib.loads(text)
    entries = expected.pop(kind, [])
    at = next((at for at, each in enumerate(entries) if each["name"] == name), len(entries))
    entries[at : at + 1] = [] if values is None else [values]
    expected |= {kind: entries} if entries else {}
    try:
        if tomllib.loads(edited := _edited(_sections(text), kind, at, values)) == expected:
            return edited
    except tomllib.TOMLDecodeError:
        pass
    raise Conflict(
        "miner::config_file",
        f"the {kind} are written in a form that memcastle cannot edit safely",
        f"Edit the file by hand, or write each as a [[{kind}]] table with its subtables right after it.",
    )


def _edited(sections: list[_Section], kind: str, at: int, values: Mapping[str, Any] | None) -> str:
    tables = [tomllib.loads(each.body).get(kind) for each in sections]
    starts = [n for n, table in enumerate(tables) if n and isinstance(table, list)]
    if at >= len(starts):
        # `miners = []` is how some write that there are none yet.
        sections[0].body = re.sub(rf"(?m)^{kind} *= *\[ *\] *\n", "", sections[0].body)
        text = "".join(map(str, sections))
        spacing = "\n" if text and not text.endswith("\n\n") else ""
        return text + spacing + _new(kind, values) if values else text
    first = last = starts[at]
    while last + 1 < len(sections) and isinstance(tables[last + 1], dict):
        last += 1
    if values is None:
        # Comments that stand apart may be about anything, so they stay.
        loose = "".join(each.gap for each in sections[first : last + 1]).lstrip("\n")
        before, after = ("".join(map(str, part)) for part in (sections[:first], sections[last + 1 :]))
        return before + loose + after if loose or after else re.sub(r"\n+\Z", "\n", before)
    inline = dict(values)
    for section in sections[first + 1 : last + 1]:
        [key] = (document := tomlkit.parse(section.body)).unwrap()[kind]
        subtable: Any = document[kind]
        _patch(subtable[key], wanted := inline.pop(key, {}))
        section.body = document.as_string() if wanted else ""
    entry: Any = (document := tomlkit.parse(sections[first].body))[kind]
    _patch(entry[0], inline)
    sections[first].body = document.as_string()
    return "".join(map(str, sections))


def _new(kind: str, values: Mapping[str, Any]) -> str:
    _patch(table := tomlkit.table(), values)
    return f"[[{kind}]]\n{table.as_string()}"


def _patch(table: Any, values: Mapping[str, Any]) -> None:
    present = table.unwrap()
    for key in present.keys() - values.keys():
        del table[key]
    for key, value in values.items():
        if key not in present:
            add_key(table, key, _inline(value))
        elif isinstance(value, Mapping) and isinstance(present[key], dict):
            _patch(table[key], value)
        elif (type(present[key]), present[key]) != (type(value), value):
            table[key] = _inline(value)


def _inline(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    (table := tomlkit.inline_table()).update(value)
    return table


def _sections(text: str) -> list[_Section]:
    """The first is what comes before any header."""
    pieces, start = [], 0
    for header in _HEADER.finditer(text):
        # Inside a long string or a list, what comes before a bracket is not whole TOML.
        if _is_whole(text[start : header.start()]):
            pieces.append(text[start : header.start()])
            start = header.start()
    sections, above = [], ""
    for piece in pieces:
        own, comments = _cut(piece, _COMMENTS_AT_END)
        sections.append(_Section(above, *_cut(own, _LOOSE_END)))
        above = comments
    return [*sections, _Section(above, *_cut(text[start:], _LOOSE_END))]


def _cut(piece: str, ending: re.Pattern[str]) -> tuple[str, str]:
    cuts = (match.start() for match in ending.finditer(piece))
    at = next((at for at in cuts if _is_whole(piece[:at])), len(piece))
    return piece[:at], piece[at:]


def _is_whole(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True
