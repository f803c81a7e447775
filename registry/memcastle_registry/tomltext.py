"""Read TOML as people save it, and say on which line a problem lies."""

import codecs
import re
import tomllib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

if TYPE_CHECKING:
    from pydantic import ValidationError

_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")
_HEADER = re.compile(r"\s*\[\[?([^\]]+)\]")
_ASSIGNMENT = re.compile(r"\s*([^=#]+?)\s*=")
_PLAIN_CAUSES = {"extra_forbidden": "is not a known key", "missing": "is missing", "model_type": "must be a table"}


class TomlError(Exception):
    """A file is not valid TOML, for a `cause` that lies on `line`."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line
        self.cause = cause


class TomlText(NamedTuple):
    """The values of a TOML file, with the text in which to find their lines."""

    text: str
    values: dict[str, Any]

    @classmethod
    def empty(cls) -> Self:
        return cls("", {})

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Parse UTF-8, or UTF-16 with a byte order mark, whatever its line endings. Raises `TomlError`."""
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise TomlError(line, "the file is not saved as UTF-8") from None
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        try:
            return cls(text, tomllib.loads(text))
        except RecursionError:
            raise TomlError(1, "values are nested too deeply") from None
        except ValueError as error:
            position = _POSITION.search(str(error))
            line = int(position[1]) if position and position[1] else len(text.splitlines())
            raise TomlError(line, _POSITION.sub("", str(error))) from None

    def where(self, file: object, location: Sequence[str]) -> str:
        """Return `file:line` for the line that sets a key, or that comes nearest to it, or else just `file`."""
        wanted = list(location)
        best_line = 0
        best_depth = 0
        table: list[str] = []
        # For each array of tables, the position of its latest entry, which is part of a location.
        positions: dict[tuple[str, ...], int] = {}
        for number, line in enumerate(self.text.split("\n"), 1):
            if header := _HEADER.match(line):
                *parents, last = _key_parts(header[1])
                table = []
                for key in parents:
                    table.append(key)
                    if tuple(table) in positions:
                        table.append(str(positions[tuple(table)]))
                table.append(last)
                if "[[" in header[0]:
                    position = positions.get(tuple(table), -1) + 1
                    positions[tuple(table)] = position
                    table.append(str(position))
                path = table
            elif assignment := _ASSIGNMENT.match(line):
                path = table + _key_parts(assignment[1])
            else:
                continue
            depth = min(len(path), len(wanted))
            if depth > best_depth and path[:depth] == wanted[:depth]:
                best_line = number
                best_depth = depth
        return f"{file}:{best_line}" if best_line else str(file)


def explain(error: "ValidationError") -> tuple[tuple[str, ...], str]:
    """Return the key of the first problem, and its cause. The value is left out, since it may be a secret."""
    first = error.errors()[0]
    location = tuple(str(part) for part in first["loc"] if part != "[key]")
    cause = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return location, _PLAIN_CAUSES.get(first["type"], cause)


def _key_parts(dotted: str) -> list[str]:
    return [part.strip().strip("\"'") for part in dotted.split(".")]
