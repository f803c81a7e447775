"""Find the files of a run's places, for sources whose files each hold many documents."""

import posixpath
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import NamedTuple

from memcastle_sdk import filed, files, log
from memcastle_sdk.errors import HostError, InvalidInput
from memcastle_sdk.files import Entry
from memcastle_sdk.folders import NOT_READ, stamp
from memcastle_sdk.values import Identity, Item, Position, Raw, Request, Skip, Unchanged


class Part(NamedTuple):
    """A file, or a member of a ZIP archive. `stamp` changes when its content may have."""

    path: str
    member: str | None
    stamp: str

    @property
    def name(self) -> str:
        return self.path if self.member is None else f"{self.path}/{self.member}"


def identify(request: Request, source: str, room: str, account: str | None = None) -> Identity:
    """For a source whose ids are the origin's own, and so the same wherever its files lie."""
    if not request.places:
        raise InvalidInput("no file or folder was named", f"Run `memcastle mine {source} PATH`.")
    return Identity(posixpath.commonpath(request.places), source, source, room, account, request.places)


def listed(request: Request, ignore: Sequence[str] = ()) -> Generator[Item, None, list[Entry]]:
    """Returns the files, and yields a skip for whatever cannot be read. `ignore` is passed over."""
    found = []
    for place in request.places:
        for entry in files.walk(place, [".git", "__MACOSX", ".DS_Store", *ignore]):
            if entry.kind == "file":
                found.append(entry)
            elif entry.kind != "ignored":
                yield Skip(entry.path, NOT_READ[entry.kind])
    return found


def json_parts(request: Request) -> Generator[Item, None, list[Part]]:
    """The JSON files of an export, be it a folder or a ZIP archive. One named file always counts."""
    parts: list[Part] = []
    for entry in (yield from listed(request)):
        is_named, lower = entry.path == request.locator, entry.path.lower()
        if lower.endswith(".zip") or (is_named and _is_binary(entry.path)):
            try:
                parts += _members(entry.path)
            except HostError as error:
                yield unreadable(request, entry.path, error)
        elif is_named or lower.endswith((".json", ".jsonl", ".ndjson", ".gz", ".zst")):
            parts.append(Part(entry.path, None, stamp(entry)))
    return parts


def each_changed(request: Request, parts: Sequence[Part], read: Callable[[Part], Iterable[Item]]) -> Iterator[Item]:
    """Read the parts that have changed since they were last read whole, with the same `since`."""
    saved = filed.positions([part.name for part in parts])
    for number, part in enumerate(parts):
        log.progress(number, len(parts) if len(parts) > 1 else None)
        state, documents = f"{part.stamp} {request.options.get('since', '')}", 0
        before, _, counted = saved.get(part.name, "").rpartition("|")
        if before == state:
            yield Unchanged(int(counted))
            continue
        try:
            for item in read(part):
                documents += isinstance(item, Raw)
                yield item
        except HostError as error:
            yield unreadable(request, part.name, error)
        else:
            # What gave nothing is looked at again, so that each run says why.
            yield Position(part.name, f"{state}|{documents}" if documents else "")


def _is_binary(path: str) -> bool:
    try:
        next(files.read_pieces(path, piece_bytes=16))
    except HostError as error:
        return error.kind == "not-text"
    return False


def _members(path: str) -> Iterator[Part]:
    for name, size, crc32 in files.members(path):
        if name.lower().endswith(".json") and "__MACOSX" not in name:
            yield Part(path, name, f"{size} {crc32}")


def unreadable(request: Request, name: str, error: HostError) -> Skip:
    """A skip, unless it is the one file that the user named."""
    if name == request.locator:
        raise InvalidInput(
            str(error) if name in str(error) else f"cannot read {name}: {error}",
            "Check that it is the right file, and whole.",
        )
    return Skip(name, "binary file" if error.kind == "not-text" else "unreadable", str(error))


def wrong_kind(request: Request, name: str, kind: str) -> Skip:
    """The same, for a file that is not what the source reads."""
    if name == request.locator:
        raise InvalidInput(f"{name} is not {kind}", "`memcastle source list` shows which source reads what.")
    return Skip(name, f"not {kind}")
