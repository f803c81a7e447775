"""The sources on this machine, and what has been mined with them."""

from collections.abc import Sequence

from memcastle.catalog.describe import describe
from memcastle.catalog.discovery import Discovery, discover
from memcastle.catalog.entries import SourceInfo
from memcastle.model.identities import MinedSource
from memcastle.services.context import Context


class Sources:
    def __init__(self, context: Context) -> None:
        self._context = context

    def names(self) -> Sequence[str]:
        return self._context.catalog.names()

    def list(self) -> Sequence[SourceInfo]:
        return [self.show(name) for name in self.names()]

    def show(self, name: str) -> SourceInfo:
        return describe(self._context.catalog, self._context.catalog.get(name))

    def enable(self, name: str) -> SourceInfo:
        return describe(self._context.catalog, self._context.catalog.set_enabled(name, True))

    def disable(self, name: str) -> SourceInfo:
        return describe(self._context.catalog, self._context.catalog.set_enabled(name, False))

    def discover(self) -> Sequence[Discovery]:
        """The sources that would find something to mine here without being told where."""
        return discover(self._context.catalog)

    def mined(self) -> Sequence[MinedSource]:
        return self._context.readable_palace().runs.sources()
