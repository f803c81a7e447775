"""Erase for good, and keep later runs from filing it again."""

import os
from collections.abc import Sequence
from contextlib import suppress

from memcastle.model.errors import InvalidInput, NotFound
from memcastle.model.forgetting import Forgotten, Target, Tombstone
from memcastle.model.text import storable
from memcastle.services.context import Context
from memcastle.services.drawers import Drawers


class Forgetting:
    """A target is a drawer (its id or `wing/room/name`), a mined source (its id, its locator, or the
    name of a source for all that it mined), or a path or URL, which covers all that lies under it.

    `document` widens a drawer to the document that it was cut from.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def preview(self, target: str, *, document: bool = False) -> Forgotten:
        erasure = self._context.to_read().erasure
        return self._found(target, erasure.preview(self._resolve(target, document)))

    def forget(self, target: str, *, document: bool = False) -> Forgotten:
        erasure = self._context.to_write().erasure
        return self._found(target, erasure.forget(self._resolve(target, document)))

    def undo(self, target: str) -> int:
        """Let the next run file those documents again. Returns how many they are."""
        if lifted := self._context.to_write().erasure.undo(self._resolve(target, False)):
            return lifted
        raise NotFound(
            "forget::not_found",
            f"nothing that was mined is forgotten as {target!r}",
            "See `memcastle forget --list`. A forgotten note cannot be brought back.",
        )

    def tombstones(self) -> Sequence[Tombstone]:
        return self._context.to_read().erasure.tombstones()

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
        named = [
            each
            for each in sources
            if text.lower() in (each.id, each.source) or text == each.locator
        ]
        named = named or [each for each in sources if text.lower() == each.locator]
        if "://" in text:
            return Target(text, source_ids=[each.id for each in named], uri=text.rstrip("/"))
        if named and not text.startswith("/"):
            # A folder's documents may have been filed by a run on the folder above it.
            whole = len(named) == 1 and named[0].locator.startswith("/") and not named[0].account
            return Target(
                text,
                source_ids=[each.id for each in named],
                uri=named[0].locator if whole else None,
            )
        path = os.path.realpath(self._context.config.folders.expand(text))
        mined_there = [each.id for each in sources if each.locator == path]
        return Target(
            path if os.path.lexists(path) else text, source_ids=mined_there, uri=path.rstrip("/")
        )
