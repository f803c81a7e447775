"""Add and delete single tables and values in the text of a TOML file, and leave every other line as it is.

tomlkit counts the comments above a table as the end of the one before, and would move or delete them with it. So it
edits only what has no header of its own, such as a member of an inline table.
"""

import tomllib
from collections.abc import Sequence
from typing import Any

import tomlkit


def add_value(text: str, key: str, value: Any) -> str:
    """Return the text with a new top-level value on its first line, or under a `#:schema` directive."""
    start = text.find("\n") + 1 if text.startswith("#:") else 0
    return text[:start] + _with_line_ends_of(text, tomlkit.dumps({key: value})) + text[start:]


def add_table(text: str, keys: Sequence[str], table: dict[str, Any]) -> str:
    """Return the text with a new table, at its end if TOML allows that."""
    nested = table
    for key in reversed(keys):
        nested = {key: nested}
    gap = "\n" if text else ""
    appended = text + _with_line_ends_of(text, gap + tomlkit.dumps(nested))
    if _values(appended) is not None:
        return appended

    document = tomlkit.parse(text)
    inline = tomlkit.inline_table()
    inline.update(table)
    _table_at(document, keys[:-1])[keys[-1]] = inline
    return tomlkit.dumps(document)


def delete(text: str, keys: Sequence[str]) -> str:
    """Return the text without a value, or a table and those under it. The comments above the next table stay."""
    kept: list[str] = []
    for section in _sections(text):
        if not _is_header_under(section[0], keys):
            kept += section
            continue
        if kept and not kept[-1].strip():
            kept.pop()  # The blank line that sets the table off.
        last_value = max(number for number, line in enumerate(section) if not _is_blank_or_comment(line))
        kept += section[last_value + 1 :]
    text = "".join(kept)
    if not _has(tomllib.loads(text), keys):
        return text

    document = tomlkit.parse(text)
    del _table_at(document, keys[:-1])[keys[-1]]
    return tomlkit.dumps(document)


def _with_line_ends_of(text: str, added: str) -> str:
    return added.replace("\n", "\r\n") if "\r\n" in text else added


def _sections(text: str) -> list[list[str]]:
    """Split the text into lists of lines, each of which but the first starts with a table's header."""
    sections: list[list[str]] = []
    for line in text.splitlines(keepends=True):
        # Within a long string or a list, a line only looks like a header. What comes before it is then unfinished.
        if not sections or (line.lstrip().startswith("[") and _values("".join(sections[-1])) is not None):
            sections.append([])
        sections[-1].append(line)
    return sections


def _is_header_under(line: str, keys: Sequence[str]) -> bool:
    return line.lstrip().startswith("[") and _has(tomllib.loads(line), keys)


def _is_blank_or_comment(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def _values(text: str) -> dict[str, Any] | None:
    """Return the values of a text, or `None` if it is not TOML."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _has(values: Any, keys: Sequence[str]) -> bool:
    for key in keys:
        if not isinstance(values, dict) or key not in values:
            return False
        values = values[key]
    return True


def _table_at(document: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        document = document[key]
    return document
