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
    """One collection of one source. Answers ascend by id."""

    def lookup(self, ids: Sequence[str]) -> Sequence[Filed]: ...

    def scan(self, prefix: str, after: str | None, limit: int) -> Sequence[Filed]: ...

    def positions(self, items: Sequence[str]) -> Mapping[str, str]: ...


class FiledImport:
    def __init__(self, records: Records, files: FileGrants) -> None:
        self._records, self._roots = records, files.roots
        self._folders = tuple(root.rstrip("/") + "/" for root in files.roots)

    def lookup(self, ids: list[str]) -> _Answer:
        return _as_json([each for each in self._records.lookup(_not_too_many(ids)) if self.may_see(each.id)]), None

    def positions(self, items: list[str]) -> _Answer:
        return _as_json([*self._records.positions(_not_too_many(items)).items()]), None

    def scan(self, prefix: str, after: str | None) -> _Answer:
        # `next` is an id too, so it must be one that the source may see.
        while True:
            found = self._records.scan(prefix, after, limits.FILED_RECORDS)
            visible = [record for record in found if self.may_see(record.id)]
            if len(found) < limits.FILED_RECORDS:
                return _as_json(visible), None
            if visible:
                return _as_json(visible), visible[-1].id
            after = found[-1].id

    def may_see(self, id: str) -> bool:
        """A path that was filed under another run's grant is none of this run's business."""
        return id.startswith(self._folders) or id in self._roots or not (self._roots and id.startswith("/"))


def _not_too_many(keys: list[str]) -> list[str]:
    if len(keys) > limits.FILED_RECORDS:
        raise Refusal("too-large", f"ask for at most {limits.FILED_RECORDS} at a time")
    return keys
