"""Raise the registry package's errors as the host's."""

from collections.abc import Iterator
from contextlib import contextmanager

from memcastle.model.errors import InvalidInput, NotFound, SourceFailed
from memcastle_registry.errors import PackageError

_KINDS = {
    "source::not_in_registry": NotFound,
    "source::registry_unavailable": SourceFailed,
    "source::integrity": SourceFailed,
    "source::truncated": SourceFailed,
}


@contextmanager
def coded_package_errors() -> Iterator[None]:
    """Works as a decorator too."""
    try:
        yield
    except PackageError as error:
        raise _KINDS.get(error.code, InvalidInput)(error.code, error.message, error.help) from None
