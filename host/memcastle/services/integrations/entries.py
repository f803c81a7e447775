"""Bring the entries in one settings file to what is wanted. Nothing here does I/O.

An entry is memcastle's if it holds its marker. The user may have edited it since, and it is then kept as it is until
the integration is removed, when it could no longer work.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from memcastle.model.errors import Conflict
from memcastle.services.integrations.additions import Entry, Keys, SettingsFile
from memcastle.services.integrations.documents import Document, read_document, unusable
from memcastle.services.integrations.receipts import Original, SettingsRecord, digest

ChangeKind = Literal["add", "replace", "remove", "keep"]


class Edited(NamedTuple):
    """A settings file with its entries as they are wanted."""

    content: bytes | None
    """`None` if there is to be no such file."""
    record: SettingsRecord
    changes: list[tuple[ChangeKind, str]]
    """What was done, and to what."""


def with_entries(wanted: SettingsFile, content: bytes | None, old: SettingsRecord) -> Edited:
    """Return a file with the wanted entries, and without those of the `old` record that are no longer wanted."""
    document = read_document(wanted.path, wanted.syntax, content)
    record = old.model_copy(deep=True, update={"entries": wanted.entries})
    for key, value in wanted.required.items():
        if key not in document.values:
            document.add([key], value)
            record.required[key] = value

    changes: list[tuple[ChangeKind, str]] = []
    for key, value in wanted.defaults.items():
        if key not in document.values:
            document.add([key], value)
            record.defaults[key] = value
            changes.append(("add", f"the setting {key}"))

    wanted_keys = {entry.keys for entry in wanted.entries}
    for entry in old.entries:
        if entry.keys not in wanted_keys and _take_out(document, entry):
            changes.append(("remove", entry.what))
    for entry in wanted.entries:
        earlier = [old_entry for old_entry in old.entries if old_entry.keys == entry.keys]
        kind = _put(document, entry, earlier, record.containers)
        if kind:
            changes.append((kind, entry.what))
    _delete_empty_containers(document, record.containers)

    new_content = document.text.encode()
    if content is not None and not old.entries and new_content != content:
        record.original = _original(wanted.path, content, new_content, record)
    return Edited(new_content, record, changes)


def without_entries(path: Path, content: bytes | None, record: SettingsRecord, *, was_created: bool) -> Edited:
    """Return a file without anything that the record lists. One that `was_created` goes if nothing else is in it."""
    document = read_document(path, record.syntax, content)
    untouched = document.text
    changes: list[tuple[ChangeKind, str]] = []
    for entry in record.entries:
        if _take_out(document, entry):
            changes.append(("remove", entry.what))
    for key, value in record.defaults.items():
        if document.get([key]) == value:
            document.delete([key])
            changes.append(("remove", f"the setting {key}"))
    _delete_empty_containers(document, record.containers)
    if document.values == record.required:  # Whatever else the file holds may need them.
        for key in record.required:
            document.delete([key])

    stripped = document.text.encode()
    if was_created and document.is_blank:
        return Edited(None, record, changes)
    if document.text == untouched:
        return Edited(content, record, changes)
    if record.original and digest(stripped) == record.original.stripped_digest:
        return Edited(record.original.text.encode(), record, changes)
    return Edited(stripped, record, changes)


def _original(path: Path, before: bytes, after: bytes, record: SettingsRecord) -> Original | None:
    """Return what is needed to get `before` back from `after`, if taking the entries out does not do that alone."""
    stripped = without_entries(path, after, record, was_created=False).content
    assert stripped is not None
    # After a lost receipt, some of the entries may have been there before.
    had_entries = without_entries(path, before, record, was_created=False).changes
    if stripped == before or had_entries:
        return None
    return Original(text=before.decode(), stripped_digest=digest(stripped))


def _put(document: Document, entry: Entry, earlier: list[Entry], containers: list[Keys]) -> ChangeKind | None:
    """Add an entry, or replace an earlier version of it. Return what was done, or `None` if it is there already."""
    found = [document.get(location) for location in _locations(document, entry)]
    if not found:
        _add(document, entry, entry.value, containers)
        return "add"
    if any(_includes(value, entry.value) for value in found):
        return None
    for version in earlier:
        if _includes(found[0], version.value):
            users_own = {key: value for key, value in found[0].items() if key not in version.value}
            _take_out(document, entry)
            _add(document, entry, entry.value | users_own, containers)
            return "replace"
    return "keep"


def _add(document: Document, entry: Entry, value: dict[str, Any], containers: list[Keys]) -> None:
    """Add a value in an entry's place. Any container that has to be made for it is appended to `containers`."""
    depth = len(entry.keys) if entry.in_list else len(entry.keys) - 1
    for length in range(1, depth + 1):
        keys = entry.keys[:length]
        is_list = length == len(entry.keys)
        empty: dict[str, Any] | list[Any] = [] if is_list else {}
        if not _has_key(document, keys):
            document.add_container(keys, empty)
            if keys not in containers:
                containers.append(keys)
        elif not isinstance(document.get(keys), type(empty)):
            raise unusable(document.path, f"`{'.'.join(keys)}` is not {'a list' if is_list else 'an object'} there")

    if entry.in_list:
        document.add([*entry.keys, len(document.get(entry.keys))], value)
    elif _has_key(document, entry.keys):
        raise Conflict(
            "integration::conflict",
            f"{document.path} has a `{'.'.join(entry.keys)}` of your own",
            "Remove or rename that entry, and run the command again.",
        )
    else:
        document.add(entry.keys, value)


def _has_key(document: Document, keys: Keys) -> bool:
    return keys[-1] in (document.get(keys[:-1]) or {})


def _take_out(document: Document, entry: Entry) -> bool:
    """Delete an entry wherever it stands, and return whether it was there."""
    locations = _locations(document, entry)
    for location in reversed(locations):  # From the last, so that no position moves.
        shared = _shared_list(document.get(location), entry.marker) if entry.in_list else None
        if shared is None:
            document.delete(location)
            continue
        for position, value in reversed(list(enumerate(document.get([*location, shared])))):
            if _mentions(value, entry.marker):
                document.delete([*location, shared, position])
    return bool(locations)


def _shared_list(value: Any, marker: str) -> str | None:
    """Return the key of an inner list in which the user has put something beside ours, as in a group of hooks."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        if isinstance(inner, list) and {_mentions(item, marker) for item in inner} == {True, False}:
            return str(key)
    return None


def _delete_empty_containers(document: Document, containers: list[Keys]) -> None:
    for keys in sorted(containers, key=len, reverse=True):
        document.delete_if_empty(keys)


def _locations(document: Document, entry: Entry) -> list[list[Any]]:
    """Return the location of each value in an entry's place that holds its marker."""
    value = document.get(entry.keys)
    if not entry.in_list:
        candidates: list[list[Any]] = [list(entry.keys)]
    elif isinstance(value, list):
        candidates = [[*entry.keys, position] for position in range(len(value))]
    else:
        candidates = []
    return [location for location in candidates if _mentions(document.get(location), entry.marker)]


def _mentions(value: Any, marker: str) -> bool:
    return any(marker in text for text in _strings(value))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _includes(value: Any, expected: Any) -> bool:
    """Return whether a value is the expected one, but for keys and objects that the user or the agent has added."""
    if isinstance(expected, dict):
        return isinstance(value, dict) and all(_includes(value.get(key), expected[key]) for key in expected)
    if isinstance(expected, list) and isinstance(value, list) and all(isinstance(item, dict) for item in expected):
        return all(any(_includes(present, item) for present in value) for item in expected)
    return bool(value == expected)
