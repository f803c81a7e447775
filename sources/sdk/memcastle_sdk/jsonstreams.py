"""Read JSON Lines and JSON arrays of any size, a value at a time. A bad value costs only itself."""

import json
import re
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from memcastle_sdk import files
from memcastle_sdk._nesting import decoder_for

MAX_VALUE_CHARS = 16 << 20
"""A line or value that is longer than this becomes a `Bad`."""

_PIECE_BYTES = 1 << 20
_CUT_TOKEN_CHARS = 10  # An error this near the end of the buffer may be only a token that is cut in two.
_NUMBER_CHARS = 32
_KEY_OVERLAP_CHARS = 200  # Enough to hold a match of `_FIRST_KEY` that lies across two pieces.
_BASE64_RUN = re.compile(r"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]{4096,}")
_SEPARATORS = re.compile(r"[\s,]*")
_FIRST_KEY = re.compile(r'\{\s*("\w{1,100}")')
_STRUCTURE = re.compile(r'\\.|["\[\]{}]', re.DOTALL)


class Bad(NamedTuple):
    """Stands in for a value that cannot be read."""

    reason: str


_MALFORMED = Bad("malformed record")
_TOO_LONG = Bad("record too long")


class Place(NamedTuple):
    """Where a line starts: so many lines after a byte offset."""

    offset: int = 0
    lines: int = 0


class Lines:
    """Iterates over the lines of a file from `start` on, split at line feeds only.

    `end` is the offset up to which the file has been read. With `keep`, which `files.keeping` makes, a line that is a
    JSON object may lack all other keys. That is far quicker to read, and `whole` gives the rest where it is needed.
    """

    def __init__(self, path: str, start: Place | None = None, keep: str | None = None) -> None:
        self._path = path
        self._keep = keep
        self._latest = Place()
        self._start = start or Place()
        self._first_piece: files.Piece | None = None
        self.end = 0
        self.sha256: str | None = None
        """The hash of the file as it was read, if the host gave that unasked."""

    def __iter__(self) -> Iterator[tuple[Place, str | Bad, bool]]:
        """Yield each line's place, the line, and whether a line feed ended it."""
        offset, lines_to_skip = self._start
        held: list[str] = []  # The start of a line that is longer than a piece.
        held_chars = 0
        for text, end, is_last in self._pieces():
            self.end = end
            if not is_last and "\n" not in text:
                # A line this long is nearly always an image, beside a few words worth keeping.
                rest = _BASE64_RUN.sub("", text)
                held_chars += len(rest)
                held = [*held, rest] if held_chars <= MAX_VALUE_CHARS else []
                continue
            for number, (line, is_ended) in enumerate(_split_lines(text, is_last)):
                if number >= lines_to_skip:
                    whole = "".join([*held, line]) if held else line
                    value = Bad("line too long") if held_chars > MAX_VALUE_CHARS else whole
                    self._latest = tuple.__new__(Place, (offset, number))  # Calling `Place` is several times slower.
                    yield self._latest, value, is_ended
                held = []
                held_chars = 0
            offset = end
            lines_to_skip = 0

    def whole(self, record: dict[str, Any]) -> dict[str, Any]:
        """Return the record of the latest line with all its keys. Raise `ValueError` if the file no longer has it."""
        if not self._keep:
            return record
        piece = files.read_line(self._path, *self._latest, piece_bytes=_PIECE_BYTES)
        line: str | Bad = piece.text
        if not piece.last and not piece.text.endswith("\n"):  # It is longer than a piece.
            line = next((line for _, line, _ in Lines(self._path, self._latest)), "")
        whole = loads(text_of(line))
        if not isinstance(whole, dict):
            raise ValueError("the file has changed")
        return whole

    def _pieces(self) -> Iterator[files.Piece]:
        """Yield the file's pieces. The first is kept, so that a look at the start of a file costs no second read."""
        if self._first_piece is None:
            self._first_piece = self._piece_at(self._start.offset)
        piece = self._first_piece
        yield piece
        while not piece.last:
            piece = self._piece_at(piece.end)
            yield piece

    def _piece_at(self, offset: int) -> files.Piece:
        if not self._keep:
            return next(files.read_pieces(self._path, offset=offset, piece_bytes=_PIECE_BYTES))
        text, end, is_last, self.sha256 = files.read_trimmed(self._path, offset, self._keep, _PIECE_BYTES)
        return files.Piece(text, end, is_last)


def _split_lines(text: str, is_last: bool) -> Iterator[tuple[str, bool]]:
    """Yield each line of a piece, and whether a line feed ends it. On long lines, `find` is far faster than `split`."""
    start = 0
    end = text.find("\n")
    while end >= 0:
        yield text[start:end], True
        start = end + 1
        end = text.find("\n", start)
    if is_last and (start < len(text) or not text):
        yield text[start:], False


def loads(text: str, *, trailing: bool = False) -> Any:
    """Parse JSON, or raise `ValueError`. With `trailing`, other text may follow the value.

    Use it in place of `json.loads`, which would crash the source on text that is nested thousands deep.
    """
    try:
        decoder = decoder_for(text)
        return decoder.raw_decode(text)[0] if trailing else decoder.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deep") from None


def records(lines: Lines) -> Iterator[tuple[Place, dict[str, Any] | Bad]]:
    """Yield the objects of a JSON Lines file with their places, and a `Bad` for any other line that is not blank."""
    for place, line, ended in lines:
        if isinstance(line, Bad):
            yield place, line
        elif line and not line.isspace():
            text = line.strip(" \t\r")  # `decode` would do this, with two slow patterns.
            try:
                value, end = decoder_for(text).raw_decode(text)
            except (ValueError, RecursionError):
                value, end = None, 0
            if isinstance(value, dict) and end == len(text):
                yield place, value
            elif ended:
                yield place, Bad("malformed line")
            else:
                # A last line without its end is still being written, and the next run reads it again.
                yield place, Bad("unfinished last line")


def values(path: str, member: str | None = None, wrapper: str = "") -> Iterator[Any]:
    """Yield the items of the JSON array in a file or ZIP member, and a `Bad` for what cannot be read.

    The array may lie in an object, under the key `wrapper`. If there is no array, the top-level values are yielded.
    """
    stream = _Stream(files.read_pieces(path, member, piece_bytes=_PIECE_BYTES))
    stream.read_more()
    array_start = re.match(rf'\s*(\{{\s*"{re.escape(wrapper)}"\s*:\s*)?\[', stream.buffer)
    if array_start:
        stream.position = array_start.end()
    while stream.skip_separators():
        first_char = stream.buffer[stream.position]
        if first_char == "]":
            return
        if first_char not in "{[" and not array_start:
            yield Bad("not JSON")
            return
        first_key = _FIRST_KEY.match(stream.buffer, stream.position)
        value = stream.take_value()
        # A wrapper that is not its object's first key shows only once the whole object is parsed.
        wrapped = value.get(wrapper) if not array_start and isinstance(value, dict) else None
        if isinstance(wrapped, list):
            yield from wrapped
        else:
            yield value
        if value == _MALFORMED and first_key:
            yield from stream.salvage(first_key[1])
            return
        if isinstance(value, Bad):
            stream.skip_value()
    if array_start:
        yield Bad("file cut short")


def fields(
    path: str, streamed: Container[str] = (), member: str | None = None, entered: Container[str] = ()
) -> Iterator[tuple[str, Any]]:
    """Yield the keys and values of the JSON object in a file or ZIP member, and a `Bad` for what cannot be read.

    An array at one of the keys in `streamed` may be of any size: the key is yielded with each of its items in turn.
    An object at one of the keys in `entered` is not yielded: its own keys are, as if they were the outer object's.
    """
    stream = _Stream(files.read_pieces(path, member, piece_bytes=_PIECE_BYTES))
    if not stream.take("{"):
        yield "", Bad("not JSON")
        return
    key = ""
    closers = ["}"]  # What ends each array or object that is open.
    while stream.skip_separators():
        if stream.take(closers[-1]):
            closers.pop()
            if not closers:
                return
            continue
        if closers[-1] == "}":
            key = stream.take_value()
            if not isinstance(key, str) or not stream.take(":"):
                yield "", key if isinstance(key, Bad) else _MALFORMED
                return
            if key in streamed and stream.take("["):
                closers.append("]")
                continue
            if key in entered and stream.take("{"):
                closers.append("}")
                continue
            if not stream.skip_separators():
                break
        value = stream.take_value()
        yield key, value
        if value == _TOO_LONG:
            stream.skip_value()
        elif isinstance(value, Bad):
            return  # After damage, brackets and quotes cannot be trusted.
    yield "", Bad("file cut short")


class _Stream:
    """JSON text that is read a piece at a time. `position` is how much of `buffer` has been consumed."""

    def __init__(self, pieces: Iterator[files.Piece]) -> None:
        self._pieces = pieces
        self._decoder = decoder_for("")
        self.buffer = ""
        self.position = 0

    def read_more(self) -> bool:
        """Drop what is consumed, read on, and return whether there was more.

        It doubles what is left, up to the limit, so that a long value is parsed only a few times.
        """
        unconsumed = self.buffer[self.position :]
        wanted_chars = max(1, min(len(unconsumed), MAX_VALUE_CHARS - len(unconsumed)))
        added = []
        while wanted_chars > 0 and (piece := next(self._pieces, None)):
            added.append(piece.text)
            wanted_chars -= len(piece.text)
        self.buffer = "".join([unconsumed, *added])
        self.position = 0
        self._decoder = decoder_for(self.buffer)
        return any(added)

    def skip_separators(self) -> bool:
        """Move past white space and commas, and return whether anything follows them."""
        while True:
            separators = _SEPARATORS.match(self.buffer, self.position)
            assert separators  # The pattern matches the empty string too.
            self.position = separators.end()
            if self.position < len(self.buffer):
                return True
            if not self.read_more():
                return False

    def take(self, char: str) -> bool:
        """Move past separators and then this character, if it comes next, and return whether it did."""
        if not self.skip_separators() or self.buffer[self.position] != char:
            return False
        self.position += 1
        return True

    def take_value(self) -> Any:
        """Parse the next value and move past it, or return a `Bad` and stay at its start."""
        # The head of a number that is cut in two would pass for a whole one.
        while len(self.buffer) - self.position < _NUMBER_CHARS:
            if not self.read_more():
                break
        while True:
            try:
                value, self.position = self._decoder.raw_decode(self.buffer, self.position)
                return value
            except json.JSONDecodeError as error:
                ran_out = error.pos >= len(self.buffer) - _CUT_TOKEN_CHARS or error.msg.startswith("Unterminated")
            except (ValueError, RecursionError):
                ran_out = False
            if not ran_out:
                return _MALFORMED
            if len(self.buffer) - self.position > MAX_VALUE_CHARS:
                return _TOO_LONG
            if not self.read_more():
                return Bad("unfinished last record")

    def salvage(self, first_key: str) -> Iterator[Any]:
        """Yield every later object that starts with the same key as the damaged one at the position.

        After damage, brackets and quotes cannot be trusted. So this may bring up objects that lay inside it.
        """
        object_start = re.compile(rf"\{{\s*{re.escape(first_key)}")
        self.position += 1
        while True:
            if found := object_start.search(self.buffer, self.position):
                self.position = found.start()
                value = self.take_value()
                yield value
                if isinstance(value, Bad):
                    self.position += 1
                continue
            self.position = max(self.position, len(self.buffer) - _KEY_OVERLAP_CHARS)
            if not self.read_more():
                return

    def skip_value(self) -> None:
        """Move past the bracket that closes this value, without parsing it."""
        depth = 0
        in_string = False
        while True:
            for match in _STRUCTURE.finditer(self.buffer, self.position):
                self.position = match.end()
                token = match[0]
                if token == '"':
                    in_string = not in_string
                    if not in_string and not depth:  # The value is itself a string.
                        return
                elif not in_string and len(token) == 1:  # A longer token is an escape.
                    depth += 1 if token in "[{" else -1
                    if depth <= 0:
                        return
            # A backslash at the very end escapes the first character of the next piece, so it is kept.
            ends_in_escape = self.buffer.endswith("\\", self.position)
            self.position = len(self.buffer) - 1 if ends_in_escape else len(self.buffer)
            if not self.read_more():
                self.position = len(self.buffer)
                return


def text_of(value: Any) -> str:
    """Return the value if it is text, or else the empty string. Real files have null where one least expects it."""
    return value if isinstance(value, str) else ""


def object_of(value: Any) -> dict[str, Any]:
    """Return the value if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def objects_of(value: Any) -> list[dict[str, Any]]:
    """Return the objects in a list, leaving out its other items. Anything but a list has none."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
