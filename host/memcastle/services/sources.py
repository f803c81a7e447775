"""The sources that can be mined, and what has been mined with them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memcastle.model.jobs import MinedSource
from memcastle.services.context import Context

if TYPE_CHECKING:
    from memcastle.catalog.entries import Entry, SourceInfo


class Sources:
    def __init__(self, context: Context) -> None:
        self._context = context

    def names(self) -> Sequence[str]:
        return self._context.catalog.names()

    def list(self) -> Sequence["SourceInfo"]:
        return [self.show(name) for name in self.names()]

    def show(self, name: str) -> "SourceInfo":
        return self._describe(self._context.catalog.get(name))

    def enable(self, name: str) -> "SourceInfo":
        return self._describe(self._context.catalog.set_enabled(name, True))

    def disable(self, name: str) -> "SourceInfo":
        return self._describe(self._context.catalog.set_enabled(name, False))

    def mined(self) -> Sequence[MinedSource]:
        return self._context.to_read().runs.sources()

    def _describe(self, entry: "Entry") -> "SourceInfo":
        from memcastle.catalog.describe import describe

        return describe(entry, self._context.config)
