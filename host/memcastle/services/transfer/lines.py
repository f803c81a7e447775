"""Read the lines of an export, and parse them."""

import codecs
import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from pydantic_core import from_json

from memcastle.model import limits
from memcastle.model.errors import InvalidInput
from memcastle.model.text import mebibytes, shorten

Line = tuple[int, bytes]
"""A line's number, and the line."""

NOTHING_IMPORTED = "Nothing was imported."
_GZIP_MAGIC = b"\x1f\x8b"


def read_lines(file: IO[bytes]) -> Iterator[Line]:
    """Yield a file's lines, up to the first that is too long. Of that, only enough is read to refuse it."""
    for number, line in enumerate(iter(lambda: file.readline(limits.IMPORT_LINE_BYTES + 1), b""), 1):
        yield number, line
        if len(line) > limits.IMPORT_LINE_BYTES:
            return


def parse_lines(lines: Iterable[Line]) -> Iterator[tuple[int, Any]]:
    """Yield the number and the JSON value of each line that is not blank."""
    for number, line in lines:
        if len(line) > limits.IMPORT_LINE_BYTES:
            raise invalid_export(f"line {number:,} is longer than {mebibytes(limits.IMPORT_LINE_BYTES)}")
        if number == 1 and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, _GZIP_MAGIC)):
            raise invalid_export("it is UTF-16 or compressed", "Unpack it, or save it as UTF-8.")
        try:
            yield number, from_json(line, allow_inf_nan=False, cache_strings="keys")
        except ValueError:
            yield from _parse_unusual_line(number, line)


def _parse_unusual_line(number: int, line: bytes) -> Iterator[tuple[int, Any]]:
    """Parse what the quick parser refuses, such as a blank line, a byte order mark or NaN, or say what is wrong."""
    try:
        text = line.decode("utf-8-sig").strip()
        if text:
            yield number, json.loads(text, parse_constant=lambda _: None)  # NaN and Infinity become null.
    except (ValueError, RecursionError) as error:
        cause = "is not JSON in UTF-8" if line.endswith(b"\n") else "is cut short"
        raise invalid_export(f"line {number:,} {cause}: {shorten(str(error), 100)}") from None


def invalid_export(cause: str, help: str = "Export it again, and leave the file as it is.") -> InvalidInput:
    """Return the error for an export that cannot be imported."""
    return InvalidInput("import::invalid", f"that is not a whole export: {cause}", f"{NOTHING_IMPORTED} {help}")
