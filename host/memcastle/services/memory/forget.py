"""Erase for good, and keep later runs from filing it again."""

import os
from collections.abc import Sequence
from contextlib import suppress

from memcastle.model.errors import InvalidInput, NotFound
from memcastle.model.forgetting import Forgotten, Target, Tombstone
from memcastle.model.text import storable
from memcastle.services.context import Context
from memcastle.services.memory.drawers import Drawers


class Forgetting:
    """A target is a drawer (its id or `wing/room/name`), a mined source (its id, its locator, or the
    name of a source for all that it mined), or a path or URL, which covers all that lies under it.

    `document` widens a drawer to the document that it was cut from.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def preview(self, target: str, *, document: bool = False) -> Forgotten:
        erasure = self._context.readable_palace().erasure
        return self._found(target, erasure.preview(self._resolve(target, document)))

    def forget(self, target: str, *, document: bool = False) -> Forgotten:
        erasure = self._context.writable_palace().erasure
        return self._found(target, erasure.forget(self._resolve(target, document)))

    def undo(self, target: str) -> int:
        """Let the next run file those documents again. Returns how many they are."""
        if lifted := self._context.writable_palace().erasure.undo(self._resolve(target, False)):
            return lifted
        raise NotFound(
            "forget::not_found",
            f"nothing that was mined is forgotten as {target!r}",
            "See `memcastle forget --list`. A forgotten note cannot be brought back.",
        )

    def tombstones(self) -> Sequence[Tombstone]:
        return self._context.readable_palace().erasure.tombstones()

    def _found(self, target: str, result: Forgotten) -> Forgotten:
        if result.drawers or result.documents:
            return result
        self._context.palace.erasure.scrub()  # The user may be repeating a command that was cut short.
        raise NotFound(
            "forget::not_found",
            f"the palace holds nothing for {target!r}",
            "Name a drawer's id, a mined path or URL, or an id from `memcastle sources`.",
        )

    def _resolve(self, target: str, document: bool) -> Target:
        if not (text := storable(target).strip()):
            raise InvalidInput("input::invalid", "the target is empty", "Name what to forget.")
        with suppress(NotFound, InvalidInput):
            drawer = Drawers(self._context).get(text)
            # A drawer's name is its document's, and whoever types that means all of it.
            return Target(text, drawer.id, document or not text.lower().endswith(drawer.id))
        sources = self._context.palace.runs.sources()
        named = [each for each in sources if text.lower() in (each.id, each.source, each.locator.lower())]
        label, uris = text, [text] if "://" in text else []
        if text.startswith("/") or not (named or uris):
            path = os.path.realpath(self._context.config.folders.expand(text))
            named, uris = [each for each in sources if each.locator == path], [path]
            label = path if os.path.lexists(path) else text
        # Another identity may have filed some of its documents first. One with filters covers less.
        uris += (uri for each in named if text.lower() != each.id or not each.account for uri in each.covers)
        return Target(label, source_ids=[each.id for each in named], uris=[uri.rstrip("/") for uri in uris])
