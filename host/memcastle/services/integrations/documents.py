"""An agent's settings file in memory, which is edited in place whatever its syntax."""

import codecs
import json
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from memcastle.model.errors import InvalidInput
from memcastle.services.integrations import json_text, toml_text
from memcastle.services.integrations.additions import Syntax

_BOM = "\ufeff"
_MAX_DEPTH = 100  # Editing copies and compares the values, by recursion.
_TOO_DEEP = f"its values are nested too deeply, over {_MAX_DEPTH} levels"


class Document(ABC):
    """The text of a settings file, and its values.

    After each edit the text is read again, and must hold the old values with just that change.
    """

    EMPTY: str
    """The text of a file without settings."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._text = text.removeprefix(_BOM)
        if not self._text.strip():
            self._text = self.EMPTY
        try:
            self.values = self._parse(self._text)
        except RecursionError:
            raise unusable(path, _TOO_DEEP) from None
        except ValueError as error:
            raise unusable(path, f"it does not parse: {error}") from None
        if not isinstance(self.values, dict):
            raise unusable(path, "it does not hold an object")
        if _is_deeper_than(_MAX_DEPTH, self.values):
            raise unusable(path, _TOO_DEEP)

    @property
    def text(self) -> str:
        """The whole text, with its byte order mark if it had one."""
        return self._bom + self._text

    @property
    def is_blank(self) -> bool:
        """Whether it has neither a value nor a comment."""
        return "".join(self._text.split()) == self.EMPTY.strip()

    def get(self, location: Sequence[Any]) -> Any:
        """Return the value at a location, or `None` if there is none."""
        return _value_at(self.values, location)

    def add(self, location: Sequence[Any], value: Any) -> None:
        """Add a value under a new key of an object, or at the position after a list's last."""
        *parent_location, key = location
        expected = deepcopy(self.values)
        parent = expected
        for parent_key in parent_location:
            parent = parent.setdefault(parent_key, {}) if isinstance(parent, dict) else parent[parent_key]
        if isinstance(parent, list):
            parent.append(value)
        else:
            parent[key] = value
        self._accept(self._added(location, value), expected)

    def delete(self, location: Sequence[Any]) -> None:
        """Delete the value at a location."""
        expected = deepcopy(self.values)
        del _value_at(expected, location[:-1])[location[-1]]
        self._accept(self._deleted(location), expected)

    def _accept(self, text: str, expected: dict[str, Any]) -> None:
        values = self._parse(text)
        if _comparable(values) != _comparable(expected):
            raise unusable(self.path, "it cannot be edited without changing other settings, as when a key stands twice")
        self._text = text
        self.values = values

    @abstractmethod
    def add_container(self, keys: Sequence[str], empty: dict[str, Any] | list[Any]) -> None:
        """Add an empty object or list, for values to be added to."""

    @abstractmethod
    def delete_if_empty(self, keys: Sequence[str]) -> None:
        """Undo `add_container`, unless there is something inside."""

    @abstractmethod
    def _parse(self, text: str) -> Any: ...

    @abstractmethod
    def _added(self, location: Sequence[Any], value: Any) -> str: ...

    @abstractmethod
    def _deleted(self, location: Sequence[Any]) -> str: ...


class _JsonWithComments(Document):
    EMPTY = "{}\n"

    def add_container(self, keys: Sequence[str], empty: dict[str, Any] | list[Any]) -> None:
        self.add(keys, empty)

    def delete_if_empty(self, keys: Sequence[str]) -> None:
        if self.get(keys) in ({}, []) and not json_text.has_comments(self._text, keys):
            self.delete(keys)

    def _parse(self, text: str) -> Any:
        return json_text.parse(text)

    def _added(self, location: Sequence[Any], value: Any) -> str:
        return json_text.add(self._text, location, value)

    def _deleted(self, location: Sequence[Any]) -> str:
        return json_text.delete(self._text, location)


class _Json(_JsonWithComments):
    def _parse(self, text: str) -> Any:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            json_text.parse(text)  # Raises if there is more wrong with it.
            raise ValueError(f"its agent takes no comment or trailing comma, as on line {error.lineno}") from None


class _Toml(Document):
    EMPTY = ""

    # A table's header implies the tables above it, so they come and go with it.

    def add_container(self, keys: Sequence[str], empty: dict[str, Any] | list[Any]) -> None:
        pass

    def delete_if_empty(self, keys: Sequence[str]) -> None:
        pass

    def _parse(self, text: str) -> Any:
        return tomllib.loads(text)

    def _added(self, location: Sequence[Any], value: Any) -> str:
        if isinstance(value, dict):
            return toml_text.add_table(self._text, location, value)
        (key,) = location
        return toml_text.add_value(self._text, key, value)

    def _deleted(self, location: Sequence[Any]) -> str:
        return toml_text.delete(self._text, location)


_DOCUMENTS: dict[Syntax, type[Document]] = {"json": _Json, "jsonc": _JsonWithComments, "toml": _Toml}


def read_document(path: Path, syntax: Syntax, data: bytes | None) -> Document:
    """Return the document that a file's bytes hold, or raise an error that names the file. `None` is no file."""
    if data and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise unusable(path, "it is saved as UTF-16, and not as UTF-8")
    try:
        text = (data or b"").decode()
    except UnicodeDecodeError:
        raise unusable(path, "it is not saved as UTF-8") from None
    return _DOCUMENTS[syntax](path, text)


def unusable(path: Path, cause: str) -> InvalidInput:
    """Return the error for a settings file that cannot be edited."""
    message = f"{path} was left untouched, since {cause}"
    return InvalidInput("integration::settings_invalid", message, "Correct that file, and run the command again.")


def _is_deeper_than(depth: int, value: Any) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_is_deeper_than(depth - 1, child) for child in children)


def _value_at(values: Any, location: Sequence[Any]) -> Any:
    for key in location:
        if isinstance(values, dict):
            values = values.get(key)
        elif isinstance(values, list) and isinstance(key, int):
            values = values[key]
        else:
            return None
    return values


def _comparable(values: dict[str, Any]) -> str:
    """Return values as text, in which `nan` equals itself. An empty table counts as none, as TOML may drop it."""
    return json.dumps({key: value for key, value in values.items() if value != {}}, sort_keys=True, default=str)
