"""The JSON form of result types."""

from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any

from memcastle.model.times import rfc3339


class Result:
    """A dataclass that a front end can print."""

    __slots__ = ()

    def to_json(self) -> dict[str, Any]:
        return {field.name: to_json(getattr(self, field.name)) for field in fields(self)}  # type: ignore[arg-type]


def to_json(value: Any) -> Any:
    if isinstance(value, Result):
        return value.to_json()
    if isinstance(value, datetime):
        return rfc3339(value)
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value
