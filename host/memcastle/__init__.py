"""One searchable local memory, mined from your files, GitHub threads and agent history.

The names below are the public API. They load on first use, to keep commands quick to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from memcastle.public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name == "__all__" or name[0].isupper():
        return getattr(import_module("memcastle.public"), name)
    raise AttributeError(f"module 'memcastle' has no attribute {name!r}")
