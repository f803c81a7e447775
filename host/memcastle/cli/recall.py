"""`memcastle recall`: `search` under another name."""

from functools import wraps
from typing import Any

from memcastle.cli.search import CONTEXT_SETTINGS, search

__all__ = ["CONTEXT_SETTINGS", "recall"]


@wraps(search)  # This gives it the parameters of `search`.
def recall(**arguments: Any) -> None:
    search(**arguments)


recall.__doc__ = "Recall what is known of a subject. It is `search` by another name."
