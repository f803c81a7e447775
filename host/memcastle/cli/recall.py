"""`memcastle recall`."""

from functools import wraps
from typing import Any

from memcastle.cli.search import SETTINGS, search

__all__ = ["SETTINGS", "recall"]


@wraps(search)
def recall(**arguments: Any) -> None:
    search(**arguments)


recall.__doc__ = "Recall what is known of a subject. It is `search` by another name."
