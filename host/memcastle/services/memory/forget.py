"""Erase for good, and keep later runs from filing it again."""

from collections.abc import Sequence
from dataclasses import replace

from memcastle.model.errors import MemcastleError, NotFound
from memcastle.model.events import Observer
from memcastle.model.forgetting import Forgotten, Target, Tombstone
from memcastle.model.scrubbing import HOW_TO_FINISH, UnfinishedErasure, label_digest
from memcastle.model.text import storable
from memcastle.palace.optional import SCRUBBING
from memcastle.services.context import Context
from memcastle.services.memory.stray_exports import sweep_stray_exports


class Forgetting:
    """Erases what the palace holds, with its history, and keeps later runs from filing it again.

    A `target` is a drawer (its id or `wing/room/name`), a thread (a session's id or `owner/repo#N`), a mined source
    (its id, its locator, or the name of a source for all that it mined), or a path or URL, which covers all that lies
    under it. A thread, or a path of transcripts, stays forgotten when it goes on.

    `document` widens a drawer to the document that it was cut from. With `project`, the target is a project's name.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def preview(self, target: str, *, document: bool = False, project: bool = False) -> Forgotten:
        """Return what `forget` would erase, without erasing it. Raise `NotFound` if it would have nothing to do."""
        erasure = self._context.readable_palace().erasure
        result = erasure.preview(self._resolve(target, document, project))
        if not self._has_work(target, result):
            raise self._not_found(target, result)
        return result

    def forget(
        self, target: str, *, document: bool = False, project: bool = False, observer: Observer | None = None
    ) -> Forgotten:
        """Erase every version of the target for good, and return how much that was. Raise `NotFound` if nothing.

        If the text is gone from search but not yet from the disk, this raises `forget::unfinished`. Then `finish`, or
        the same call again, erases the rest. The `observer` is told of any wait for another process.
        """
        palace = self._context.writable_palace()
        scrubbing = SCRUBBING.find(palace)
        resolved = replace(self._resolve(target, document, project), defer_scrub=scrubbing is not None)
        result = palace.erasure.forget(resolved)
        sweep_stray_exports(self._context.config.folders.cache)
        has_work = self._has_work(target, result)
        # Even for a target that is not found, the user may be repeating a command that was cut short.
        if scrubbing or not has_work:
            try:
                self.finish(observer=observer)
            except MemcastleError as error:
                error.help += _mention_leftovers(result)  # Once the text is erased, no later call can find them.
                raise
        if not has_work:
            raise self._not_found(target, result)
        return result

    def finish(self, *, observer: Observer | None = None) -> None:
        """Finish any erasure that was cut short or held up, or raise `forget::unfinished` if that is still so."""
        palace = self._context.writable_palace()
        sweep_stray_exports(self._context.config.folders.cache)
        scrubbing = SCRUBBING.find(palace)
        if scrubbing:
            scrubbing.finish(observer or Observer())
        else:
            palace.erasure.scrub()

    def undo(self, target: str, *, project: bool = False) -> int:
        """Let the next run file forgotten documents again, and return how many they are."""
        erasure = self._context.writable_palace().erasure
        resolved = self._resolve(target, document=False, project=project)
        # A forgotten drawer's id or name is no longer known, and would be taken for a path.
        typed = storable(target).strip()
        if not project and any(tombstone.target == typed for tombstone in erasure.tombstones()):
            resolved = replace(resolved, label=typed)
        lifted = erasure.undo(resolved)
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

    def _resolve(self, target: str, document: bool, project: bool) -> Target:
        from memcastle.services.memory.forget_targets import resolve_target  # Spares other commands its start-up time.

        return resolve_target(self._context, target, document=document, project=project)

    def _unfinished(self) -> UnfinishedErasure | None:
        scrubbing = SCRUBBING.find(self._context.palace)
        return scrubbing.unfinished() if scrubbing else None

    def _has_work(self, target: str, result: Forgotten) -> bool:
        """Return whether the target has rows to erase, or an erasure of it is unfinished."""
        if result.drawers or result.documents:
            return True
        unfinished = self._unfinished()
        digests = {label_digest(result.target), label_digest(target.strip())}
        return unfinished is not None and not digests.isdisjoint(unfinished.targets)

    def _not_found(self, target: str, result: Forgotten) -> NotFound:
        help = (
            "Name a drawer's or a session's id, OWNER/REPO#N, a mined path or URL, or an id from `memcastle sources`."
        )
        help += " A project's name needs --project."
        help += _mention_leftovers(result)
        if self._unfinished():
            help += f" An earlier erasure is unfinished: {HOW_TO_FINISH}."
        return NotFound("forget::not_found", f"the palace holds nothing for {target!r}", help)


def _mention_leftovers(result: Forgotten) -> str:
    """Return a sentence to add to an error's help, or nothing if there are no leftovers."""
    warnings = "; ".join(leftover.describe() for leftover in result.leftovers)
    return f" Note that {warnings}." if warnings else ""
