"""What a run really touched, and what it was refused."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from memcastle.model import limits
from memcastle.sandbox.grants import HostCall, is_within


class Access:
    """Reads through WASI do not pass the host's imports, so they are confined but not counted."""

    def __init__(self, roots: Sequence[str], clean: Callable[[str], str]) -> None:
        self._roots, self._clean = roots, clean
        self._folders: Counter[str] = Counter()
        self._origins: Counter[str] = Counter()
        self._programs: Counter[str] = Counter()
        self._refused: list[str] = []
        self._last_file = ""

    def note(self, call: HostCall) -> str | None:
        """Returns the words of a refusal that is new."""
        if call.refusal == "denied":
            refused = self._clean(call.detail)
            if refused not in self._refused and len(self._refused) < limits.WARNINGS:
                self._refused.append(refused)
                return refused
        elif call.capability == "files":
            root = next((root for root in self._roots if is_within(call.target, root)), "through a link")
            self._folders[root] += call.action == "read" and call.target != self._last_file
            self._last_file = call.target if call.action == "read" else self._last_file
        elif call.capability == "connection":
            self._origins[call.target] += 1
        elif call.capability == "process" and call.refusal != "not-found":
            self._programs[call.target] += 1
        return None

    def summary(self) -> dict[str, Any]:
        tables = {"folders": self._folders, "origins": self._origins, "programs": self._programs}
        return {
            "files_read": self._folders.total(),
            "requests": self._origins.total(),
            "programs_run": self._programs.total(),
            **{
                name: {self._clean(key): uses for key, uses in table.most_common(100)} for name, table in tables.items()
            },
            "refused": self._refused,
        }
