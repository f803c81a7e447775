"""Raise the registry package's errors as the host's."""

from collections.abc import Iterator
from contextlib import contextmanager

from memcastle.model.errors import InvalidInput, NotFound, SourceFailed
from memcastle_registry.errors import PackageError

_ERROR_TYPES = {
    "source::not_in_registry": NotFound,
    "source::registry_unavailable": SourceFailed,
    "source::integrity": SourceFailed,
    "source::truncated": SourceFailed,
}


@contextmanager
def coded_package_errors() -> Iterator[None]:
    """Turn a `PackageError` into the host's error with the same code. This works as a decorator too."""
    try:
        yield
    except PackageError as error:
        error_type = _ERROR_TYPES.get(error.code, InvalidInput)
        raise error_type(error.code, error.message, error.help) from None
