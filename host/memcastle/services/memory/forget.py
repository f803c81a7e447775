"""Erase for good, and keep later runs from filing it again."""

import os
from collections.abc import Sequence
from contextlib import suppress

from memcastle.model.errors import InvalidInput, NotFound
from memcastle.model.forgetting import Forgotten, Target, Tombstone
from memcastle.model.text import storable
from memcastle.services.context import Context
from memcastle.services.memory.drawers import Drawers
from memcastle.services.transfer.leftovers import sweep_leftovers


class Forgetting:
    """Erases what the palace holds, with its history, and keeps later runs from filing it again.

    A `target` is a drawer (its id or `wing/room/name`), a mined source (its id, its locator, or the name of a source
    for all that it mined), or a path or URL, which covers all that lies under it.

    `document` widens a drawer to the document that it was cut from.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def preview(self, target: str, *, document: bool = False) -> Forgotten:
        """Return what `forget` would erase, without erasing it. Raise `NotFound` if that is nothing."""
        erasure = self._context.readable_palace().erasure
        result = erasure.preview(self._resolve(target, document))
        return self._check_found(target, result)

    def forget(self, target: str, *, document: bool = False) -> Forgotten:
        """Erase every version of the target for good, and return how much that was. Raise `NotFound` if nothing."""
        erasure = self._context.writable_palace().erasure
        result = erasure.forget(self._resolve(target, document))
        sweep_leftovers(self._context.config.folders.cache)
        return self._check_found(target, result)

    def undo(self, target: str) -> int:
        """Let the next run file forgotten documents again, and return how many they are."""
        erasure = self._context.writable_palace().erasure
        lifted = erasure.undo(self._resolve(target, document=False))
        if lifted:
            return lifted
        raise NotFound(
            "forget::not_found",
            f"nothing that was mined is forgotten as {target!r}",
            "See `memcastle forget --list`. A forgotten note cannot be brought back.",
        )

    def tombstones(self) -> Sequence[Tombstone]:
        """Return the record of the mined documents that are forgotten, which holds none of their text."""
        return self._context.readable_palace().erasure.tombstones()

    def _check_found(self, target: str, result: Forgotten) -> Forgotten:
        if result.drawers or result.documents:
            return result
        self._context.palace.erasure.scrub()  # The user may be repeating a command that was cut short.
        sweep_leftovers(self._context.config.folders.cache)
        raise NotFound(
            "forget::not_found",
            f"the palace holds nothing for {target!r}",
            "Name a drawer's id, a mined path or URL, or an id from `memcastle sources`.",
        )

    def _resolve(self, target: str, document: bool) -> Target:
        """Work out what the user means. A drawer comes before anything else of that name."""
        text = storable(target).strip()
        if not text:
            raise InvalidInput("input::invalid", "the target is empty", "Name what to forget.")
        with suppress(NotFound, InvalidInput):
            drawer = Drawers(self._context).get(text)
            # A drawer's name is its document's, and whoever types that means all of it.
            is_by_name = not text.lower().endswith(drawer.id)
            return Target(text, drawer_id=drawer.id, whole_document=document or is_by_name)
        return self._resolve_mined(text)

    def _resolve_mined(self, text: str) -> Target:
        """Return the target for a mined source, a URL or a path."""
        lowered = text.lower()
        sources = self._context.palace.runs.sources()
        named = [mined for mined in sources if lowered in (mined.id, mined.source, mined.locator.lower())]
        uris = [text] if "://" in text else []
        label = text
        if text.startswith("/") or not (named or uris):
            path = os.path.realpath(self._context.config.folders.expand(text))
            named = [mined for mined in sources if mined.locator == path]
            uris = [path]
            if os.path.lexists(path):
                label = path
        # Another identity may have filed some of its documents first. One with filters covers less.
        for mined in named:
            if lowered != mined.id or not mined.account:
                uris += mined.covers
        return Target(label, source_ids=[mined.id for mined in named], uris=[uri.rstrip("/") for uri in uris])
