"""Read TOML as people save it, and say on which line a fault lies."""

import codecs
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ValidationError

_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")
_HEADER = re.compile(r"\s*\[\[?([^\]]+)\]")
_ASSIGNMENT = re.compile(r"\s*([^=#]+?)\s*=")


class TomlFault(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line, self.cause = line, cause


@dataclass(frozen=True, slots=True)
class TomlText:
    text: str
    values: dict[str, Any]

    @classmethod
    def empty(cls) -> Self:
        return cls("", {})

    @classmethod
    def parse(cls, data: bytes) -> Self:
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = data.decode("utf-16" if wide else "utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise TomlFault(line, "the file is not saved as UTF-8") from None
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        try:
            return cls(text, tomllib.loads(text))
        except RecursionError:
            raise TomlFault(1, "values are nested too deeply") from None
        except ValueError as error:
            position = _POSITION.search(str(error))
            line = int(position[1]) if position and position[1] else len(text.splitlines())
            raise TomlFault(line, _POSITION.sub("", str(error))) from None

    def where(self, file: object, location: Sequence[str]) -> str:
        """`file:line` for the line that sets a key, or that comes nearest to it."""
        wanted = list(location)
        best, depth, table, entries = 0, 0, list[str](), dict[str, int]()
        for number, line in enumerate(self.text.split("\n"), 1):
            if header := _HEADER.match(line):
                first, *rest = _parts(header[1])
                if "[[" in header[0] and not rest:
                    entries[first] = entries.get(first, -1) + 1
                path = table = [first, *([str(entries[first])] if first in entries else []), *rest]
            elif assignment := _ASSIGNMENT.match(line):
                path = table + _parts(assignment[1])
            else:
                continue
            shared = min(len(path), len(wanted))
            if shared > depth and path[:shared] == wanted[:shared]:
                best, depth = number, shared
        return f"{file}:{best}" if best else str(file)


def explain(error: ValidationError) -> tuple[tuple[str, ...], str]:
    """The key of the first fault, and its cause. The value is left out, since it may be a secret."""
    first = error.errors()[0]
    plain = {"extra_forbidden": "is not a known key", "missing": "is missing", "model_type": "must be a table"}
    cause = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return tuple(str(part) for part in first["loc"] if part != "[key]"), plain.get(first["type"], cause)


def _parts(dotted: str) -> list[str]:
    return [part.strip().strip("\"'") for part in dotted.split(".")]
