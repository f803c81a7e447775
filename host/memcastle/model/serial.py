"""The JSON form of result types."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from memcastle.model.frozen import field_names
from memcastle.model.times import rfc3339


class Result:
    """The base of the dataclasses that a front end can print."""

    __slots__ = ()

    def to_json(self) -> dict[str, Any]:
        """Return the JSON form, as plain dicts and lists. Times are in RFC 3339."""
        return {name: to_json(getattr(self, name)) for name in field_names(type(self))}


def to_json(value: Any) -> Any:
    """Return a value with every result and time in it, at any depth, in its JSON form."""
    if isinstance(value, Result):
        return value.to_json()
    if isinstance(value, datetime):
        return rfc3339(value)
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value
