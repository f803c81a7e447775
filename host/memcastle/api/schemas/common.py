"""The answers that several groups of routes give, and what the other schemas are written with."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

from pydantic import Field

T = TypeVar("T")

Omittable = Annotated[T, Field(default_factory=lambda: None)]
"""A field that is left out where it does not apply. It is never null, and a factory shows as no default."""


@dataclass(frozen=True)
class Error:
    """Why a request failed, a stable `code` to branch on, and `help` on what to do about it."""

    error: str
    code: str
    help: str


@dataclass(frozen=True)
class Removed:
    """The name, location or id of what was removed."""

    removed: str
