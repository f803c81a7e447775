"""The instance that runs `normalize` and `chunk`."""

from collections.abc import Callable, Sequence
from typing import Any

from memcastle.model import contract
from memcastle.sandbox.child.guest import Guest, Trapped


class PureGuest:
    """Runs `normalize` and `chunk`, and outlives a guest that crashes.

    A trap ruins an instance, but should cost only the document that caused it. So the batch is halved, and tried in a
    fresh one.
    """

    def __init__(self, make: Callable[[], Guest], warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._make = make
        self._guest = make()

    def probe(self) -> None:
        """Raise unless the component loads and fits the contract."""
        self._guest.probe()

    def normalize(self, batch: Sequence[contract.RawDocument]) -> list[Any]:
        """Normalize `batch`. A document that crashes the guest becomes a skip."""
        return self._bisect(batch, Guest.normalize, lambda raw, cause: contract.Skip(raw.id, "normalize failed", cause))

    def chunk(self, batch: Sequence[contract.Uncut], max_chars: int) -> list[Any]:
        """Chunk `batch`. A text that crashes the guest gets `None`, which leaves its cuts to the host."""
        return self._bisect(batch, lambda guest, part: guest.chunk(part, max_chars), self._leave_uncut)

    def _leave_uncut(self, uncut: contract.Uncut, cause: str) -> None:
        self._warn(f"chunk failed on {uncut.id}, so the host cut it: {cause}")

    def _bisect(self, batch: Sequence[Any], call: Callable[..., list[Any]], fallback: Callable[..., Any]) -> list[Any]:
        """Return `call(guest, batch)`, with `fallback(item, cause)` as the answer for each item that traps."""
        try:
            return call(self._guest, batch)
        except Trapped as trap:
            cause = trap.message
        self._guest.close()
        self._guest = self._make()
        half = len(batch) // 2
        if half == 0:
            return [fallback(batch[0], cause)]
        return self._bisect(batch[:half], call, fallback) + self._bisect(batch[half:], call, fallback)
