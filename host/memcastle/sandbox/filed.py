"""The `filed` import: a source's view of its own collection."""

import json
from collections.abc import Sequence
from typing import Protocol

from memcastle.model import limits
from memcastle.model.contract import Filed, Refusal
from memcastle.sandbox.grants import FileGrants, is_within


class Records(Protocol):
    """One collection of one source. Answers ascend by id."""

    def lookup(self, ids: Sequence[str]) -> Sequence[Filed]: ...

    def scan(self, prefix: str, after: str | None, limit: int) -> Sequence[Filed]: ...


class FiledImport:
    def __init__(self, records: Records, files: FileGrants) -> None:
        self._records, self._files = records, files

    def lookup(self, ids: list[str]) -> tuple[str, None]:
        if len(ids) > limits.FILED_RECORDS:
            raise Refusal("too-large", f"look up at most {limits.FILED_RECORDS} ids at a time")
        return self._visible(self._records.lookup(ids)), None

    def scan(self, prefix: str, after: str | None) -> tuple[str, str | None]:
        # `next` is an id too, so it must be one that the source may see.
        while True:
            found = self._records.scan(prefix, after, limits.FILED_RECORDS)
            visible = [record for record in found if self.may_see(record.id)]
            if len(found) < limits.FILED_RECORDS:
                return json.dumps(visible), None
            if visible:
                return json.dumps(visible), visible[-1].id
            after = found[-1].id

    def _visible(self, records: Sequence[Filed]) -> str:
        return json.dumps([record for record in records if self.may_see(record.id)])

    def may_see(self, id: str) -> bool:
        """A path that was filed under another run's grant is none of this run's business."""
        if not id.startswith("/") or not self._files.roots:
            return True
        return any(is_within(id, root) for root in self._files.roots)
