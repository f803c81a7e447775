"""How a check ends when it does not pass, and how it shows a difference."""

import difflib
import json
from collections.abc import Mapping
from typing import Any

_DIFF_LINES = 30


class Failed(Exception):
    """Says what happened. `fix` replaces the check's usual advice."""

    def __init__(self, message: str, fix: str | None = None) -> None:
        super().__init__(message)
        self.fix = fix


class Skipped(Exception):
    """The case cannot exercise the check. Says what it would need."""


class DoesNotApply(Skipped):
    """No case could: the source does not do what is checked."""


def require_equal(expected: Any, actual: Any, what: str) -> None:
    if expected == actual:
        return
    before, after = (
        json.dumps(each, indent=1, ensure_ascii=False, default=str).splitlines() for each in (expected, actual)
    )
    lines = [line[:200] for line in difflib.unified_diff(before, after, lineterm="", n=2)][3:]
    more = ["…"] * (len(lines) > _DIFF_LINES)
    raise Failed("\n".join([f"{what} (- expected, + actual):", *lines[:_DIFF_LINES], *more]))


def require_same_documents(expected: Mapping[str, str], actual: Mapping[str, str], when: str) -> None:
    """Both give a revision for each id."""
    faults = {
        "lost": expected.keys() - actual.keys(),
        "extra": actual.keys() - expected.keys(),
        "another revision": {id for id in expected.keys() & actual.keys() if expected[id] != actual[id]},
    }
    if lines := [f"{fault}: {listed(ids)}" for fault, ids in faults.items() if ids]:
        raise Failed("\n".join([f"{when}, the documents differ:", *lines]))


def listed(ids: Any) -> str:
    return ", ".join(sorted(ids)[:5]) + (f" and {len(ids) - 5} more" if len(ids) > 5 else "")
