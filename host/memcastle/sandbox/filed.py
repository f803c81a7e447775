"""The `filed` import: a source's view of its own collection."""

import json
from collections.abc import Mapping, Sequence
from typing import Protocol

from memcastle.model import limits
from memcastle.model.contract import Filed, Refusal
from memcastle.sandbox.grants import FileGrants

_Answer = tuple[str, str | None]
"""The entries as JSON, and the id after which more follow."""
_as_json = json.JSONEncoder(check_circular=False).encode


class Records(Protocol):
    """What the palace holds of one collection of one source. Answers ascend by id."""

    def lookup(self, ids: Sequence[str]) -> Sequence[Filed]:
        """Return the records of those `ids` that are filed."""

    def scan(self, prefix: str, after: str | None, limit: int) -> Sequence[Filed]:
        """Return up to `limit` records whose ids start with `prefix` and sort after `after`."""

    def positions(self, items: Sequence[str]) -> Mapping[str, str]:
        """Return the saved position of each of `items` that has one."""


class FiledImport:
    """Answers a source's questions about what is filed, and hides the paths that lie outside its grants."""

    def __init__(self, records: Records, files: FileGrants) -> None:
        self._records = records
        self._roots = files.roots
        self._folders = tuple(root.rstrip("/") + "/" for root in files.roots)

    def lookup(self, ids: list[str]) -> _Answer:
        """Return the visible records of those `ids` that are filed."""
        _check_count(ids)
        visible = [record for record in self._records.lookup(ids) if self.may_see(record.id)]
        return _as_json(visible), None

    def positions(self, items: list[str]) -> _Answer:
        """Return the positions that earlier runs saved for `items`."""
        _check_count(items)
        positions = self._records.positions(items)
        return _as_json(list(positions.items())), None

    def scan(self, prefix: str, after: str | None) -> _Answer:
        """Return the next visible records whose ids start with `prefix` and sort after `after`."""
        # The answer's `next` is an id too, so it must be one that the source may see. Read on until there is one.
        while True:
            found = self._records.scan(prefix, after, limits.FILED_RECORDS)
            visible = [record for record in found if self.may_see(record.id)]
            if len(found) < limits.FILED_RECORDS:
                return _as_json(visible), None
            if visible:
                return _as_json(visible), visible[-1].id
            after = found[-1].id

    def may_see(self, id: str) -> bool:
        """Return whether the source may know of the document `id`.

        A path that was filed under another run's grant is none of this run's business. An id is taken for a path
        only if this run was granted files.
        """
        if id.startswith(self._folders) or id in self._roots:
            return True
        return not self._roots or not id.startswith("/")


def _check_count(keys: list[str]) -> None:
    if len(keys) > limits.FILED_RECORDS:
        raise Refusal("too-large", f"ask for at most {limits.FILED_RECORDS} at a time")
