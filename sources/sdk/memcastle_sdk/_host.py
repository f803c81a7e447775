"""Reach the host's imports, whose bindings exist only inside a component."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from typing import Any, TypeVar

from memcastle_sdk.errors import HostError, RetryAfter, SourceError

Row = TypeVar("Row", bound=tuple[Any, ...])
_SURROGATE = re.compile("[\ud800-\udfff]")


def interface(name: str) -> Any:
    """Return the bindings of one of the host's interfaces, such as `files`."""
    try:
        return sys.modules[f"wit_world.imports.{name}"]
    except KeyError:
        raise RuntimeError(f"memcastle_sdk.{name} works only inside the sandbox") from None


def call(function: Callable[..., Any], *arguments: object) -> Any:
    """Call an import, and raise its error as one of the SDK's."""
    try:
        return function(*arguments)
    except sys.modules["componentize_py_types"].Err as refusal:
        raise error_from(refusal.value) from None


def error_from(record: Any) -> SourceError:
    """Convert the contract's `host-error` record to the SDK's exception for it."""
    kind = record.kind.name.lower().replace("_", "-")
    if kind == "rate-limited":
        return RetryAfter(record.message, record.seconds)
    return HostError(kind, record.message)


def crossing(text: str) -> str:
    """Return text that is safe to pass to the host.

    A lone surrogate or a wrong type would be a trap without a message.
    """
    if not isinstance(text, str):
        raise TypeError(f"expected text, not {type(text).__name__}")
    if text.isascii():
        return text
    try:
        text.encode()  # This is many times quicker than a search.
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def optional(text: str | None) -> str | None:
    """Do as `crossing` does, for text that may be `None`."""
    return None if text is None else crossing(text)


def paged(row_type: type[Row], fetch_page: Callable[[str | None], Any]) -> Iterator[Row]:
    """Return the rows of every page of a listing, as named tuples."""

    def pages() -> Iterator[list[list[Any]]]:
        page = fetch_page(None)
        yield json.loads(page.entries)
        while page.next is not None:
            page = fetch_page(page.next)
            yield json.loads(page.entries)

    # Built-ins do all the work, because a line of Python for each row is slow in WebAssembly.
    return map(tuple.__new__, repeat(row_type), chain.from_iterable(pages()))
