"""Read JSON Lines and JSON arrays of any size, a value at a time. A bad value costs only itself."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from memcastle_sdk import files
from memcastle_sdk._nesting import decoder_for

MAX_VALUE_CHARS = 16 << 20

_PIECE_BYTES = 1 << 20
_BASE64_RUN = re.compile(r"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]{4096,}")
_BETWEEN = re.compile(r"[\s,]*")
_FIRST_KEY = re.compile(r'\{\s*("\w{1,100}")')
_STRUCTURE = re.compile(r'\\.|["\[\]{}]', re.DOTALL)


class Bad(NamedTuple):
    """Stands in for a value that cannot be read."""

    reason: str


_MALFORMED = Bad("malformed record")


class Place(NamedTuple):
    """Where a line starts: so many lines after a byte offset."""

    offset: int = 0
    lines: int = 0


class Lines:
    """The lines of a file, split at line feeds only. `end` is how many bytes have been read."""

    def __init__(self, path: str, start: Place | None = None) -> None:
        self._path, self._start = path, start or Place()
        self.end = 0

    def __iter__(self) -> Iterator[tuple[Place, str | Bad, bool]]:
        """Each line with its place, and whether a line feed ended it."""
        offset, skip = self._start
        held: list[str] = []
        size = 0
        for piece in files.read_pieces(self._path, offset=offset, piece_bytes=_PIECE_BYTES):
            self.end = piece.end
            *whole, rest = piece.text.split("\n")
            if not whole and not piece.last:
                # A line this long is nearly always an image, beside a few words worth keeping.
                size += len(rest := _BASE64_RUN.sub("", rest))
                held = [*held, rest] if size <= MAX_VALUE_CHARS else []
                continue
            for number, line in enumerate([*whole, rest] if piece.last and (rest or not whole) else whole):
                if number >= skip:
                    text = "".join([*held, line]) if held else line
                    yield (
                        Place(offset, number),
                        Bad("line too long") if size > MAX_VALUE_CHARS else text,
                        number < len(whole),
                    )
                held, size = [], 0
            offset, skip = piece.end, 0


def loads(text: str, *, trailing: bool = False) -> Any:
    """As `json.loads`, which would crash the source on text that is nested thousands deep.

    With `trailing`, other text may follow the value.
    """
    try:
        return decoder_for(text).raw_decode(text)[0] if trailing else decoder_for(text).decode(text)
    except RecursionError:
        raise ValueError("it is nested too deep") from None


def records(lines: Lines) -> Iterator[tuple[Place, dict[str, Any] | Bad]]:
    """The objects of a JSON Lines file."""
    for place, line, ended in lines:
        if isinstance(line, Bad):
            yield place, line
        elif line and not line.isspace():
            try:
                value = decoder_for(line).decode(line)
            except (ValueError, RecursionError):
                value = None
            # A last line without its end is still being written, and the next run reads it again.
            yield (
                place,
                value if isinstance(value, dict) else Bad("malformed line" if ended else "unfinished last line"),
            )


def values(path: str, member: str | None = None, wrapper: str = "") -> Iterator[Any]:
    """The items of a JSON array, or of the one under the key `wrapper`, or else the top values."""
    text = _Text(files.read_pieces(path, member, piece_bytes=_PIECE_BYTES))
    text.read_more()
    opening = re.match(rf'\s*(\{{\s*"{re.escape(wrapper)}"\s*:\s*)?\[', text.held)
    text.at = opening.end() if opening else 0
    while text.skip_between():
        if text.held[text.at] == "]":
            return
        if text.held[text.at] not in "{[" and not opening:
            yield Bad("not JSON")
            return
        first_key = _FIRST_KEY.match(text.held, text.at)
        value = text.take()
        inside = value.get(wrapper) if not opening and isinstance(value, dict) else None
        yield from inside if isinstance(inside, list) else [value]
        if value == _MALFORMED and first_key:
            yield from text.salvage(first_key[1])
            return
        if isinstance(value, Bad):
            text.pass_over()
    if opening:
        yield Bad("file cut short")


class _Text:
    def __init__(self, pieces: Iterator[files.Piece]) -> None:
        self._pieces = pieces
        self.held, self.at, self._decoder = "", 0, decoder_for("")

    def read_more(self) -> bool:
        """Doubles what is left, up to the limit, so that a long value is parsed only a few times."""
        parts = [self.held[self.at :]]
        wanted = max(1, min(len(parts[0]), MAX_VALUE_CHARS - len(parts[0])))
        while wanted > 0 and (piece := next(self._pieces, None)):
            parts.append(piece.text)
            wanted -= len(piece.text)
        self.held, self.at = "".join(parts), 0
        self._decoder = decoder_for(self.held)
        return any(parts[1:])

    def skip_between(self) -> bool:
        while (gap := _BETWEEN.match(self.held, self.at)) and gap.end() == len(self.held):
            self.at = gap.end()
            if not self.read_more():
                return False
        self.at = gap.end() if gap else self.at
        return True

    def take(self) -> Any:
        while True:
            try:
                value, self.at = self._decoder.raw_decode(self.held, self.at)
                return value
            except json.JSONDecodeError as error:
                ran_out = error.pos >= len(self.held) - 10 or error.msg.startswith("Unterminated")
            except (ValueError, RecursionError):
                ran_out = False
            too_long = len(self.held) - self.at > MAX_VALUE_CHARS
            if not ran_out or too_long or not self.read_more():
                if ran_out:
                    return Bad("record too long" if too_long else "unfinished last record")
                return _MALFORMED

    def salvage(self, first_key: str) -> Iterator[Any]:
        """After damage, brackets and quotes cannot be trusted. Every object that starts with the same
        key as the damaged one is tried instead, which may bring up some that lay inside it."""
        start = re.compile(rf"\{{\s*{re.escape(first_key)}")
        self.at += 1
        while True:
            if found := start.search(self.held, self.at):
                self.at = found.start()
                yield (value := self.take())
                self.at += isinstance(value, Bad)
                continue
            self.at = max(self.at, len(self.held) - 200)
            if not self.read_more():
                return

    def pass_over(self) -> None:
        """Move to the bracket that closes this value, without parsing it."""
        depth, in_string = 0, False
        while True:
            for mark in _STRUCTURE.finditer(self.held, self.at):
                self.at = mark.end()
                if mark[0] == '"':
                    in_string = not in_string
                elif not in_string and len(mark[0]) == 1 and (depth := depth + (1 if mark[0] in "[{" else -1)) <= 0:
                    return
            self.at = len(self.held) - self.held[self.at :].endswith("\\")
            if not self.read_more():
                self.at = len(self.held)
                return


def text_of(value: Any) -> str:
    """A field that should be text, as text: real files have null where one least expects it."""
    return value if isinstance(value, str) else ""


def object_of(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects_of(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
