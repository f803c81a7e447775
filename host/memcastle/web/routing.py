"""Declare the pages of a module."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from starlette.responses import Response

from memcastle.web.visit import Visit

Handler = Callable[[Visit], Response]


class Page(NamedTuple):
    """An address under a session's root, and the function that answers it."""

    method: Literal["GET", "POST"]
    path: str
    handler: Handler
    writes: bool


class Pages(list[Page]):
    """The pages of one module. Each function runs on a thread, and may raise a `MemcastleError`."""

    def get(self, path: str) -> Callable[[Handler], Handler]:
        """Declare a page, such as `thread/{id}`. It must change nothing."""
        return self._adder("GET", path, writes=False)

    def post(self, path: str, *, writes: bool = True) -> Callable[[Handler], Handler]:
        """Declare what a form does. Unless `writes` is off, the read-only mode refuses it."""
        return self._adder("POST", path, writes)

    def _adder(self, method: Literal["GET", "POST"], path: str, writes: bool) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.append(Page(method, path, handler, writes))
            return handler

        return add
