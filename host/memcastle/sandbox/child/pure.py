"""The instance that runs `normalize` and `chunk`."""

from collections.abc import Callable, Sequence
from typing import Any

from memcastle.model import contract
from memcastle.sandbox.child.guest import Guest, Trapped


class PureGuest:
    """A trap ruins an instance, but should cost only the document that caused it. So the batch is halved, and tried
    in a fresh one."""

    def __init__(self, make: Callable[[], Guest]) -> None:
        self._make, self._guest = make, make()

    def probe(self) -> None:
        self._guest.probe()

    def normalize(self, batch: Sequence[contract.RawDocument]) -> list[Any]:
        return self._each(batch, Guest.normalize, lambda raw, why: contract.Skip(raw.id, "normalize failed", why))

    def chunk(self, batch: Sequence[contract.Uncut], max_chars: int) -> list[Any]:
        return self._each(batch, lambda guest, part: guest.chunk(part, max_chars), lambda *_: None)

    def _each(self, batch: Sequence[Any], call: Callable[..., list[Any]], instead: Callable[..., Any]) -> list[Any]:
        try:
            return call(self._guest, batch)
        except Trapped as trap:
            cause = trap.message
        self._guest.close()
        self._guest = self._make()
        if (half := len(batch) // 2) == 0:
            return [instead(batch[0], cause)]
        return self._each(batch[:half], call, instead) + self._each(batch[half:], call, instead)
