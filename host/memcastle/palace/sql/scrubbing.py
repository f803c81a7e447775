"""Get erased text off the disk, or say why that is unfinished.

The transaction that erases text notes that a scrub is due. The note stays until a scrub has run to its end, so one
that fails or is killed can be seen, and run again.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from memcastle.model import limits, times
from memcastle.model.errors import Conflict, MemcastleError, StoreFailed, has_code
from memcastle.model.events import Observer
from memcastle.model.scrubbing import HOW_TO_FINISH, UnfinishedErasure, label_digest
from memcastle.palace.sql.dialect import Part, Session, reads, writes
from memcastle.palace.sql.facts import get_fact, set_fact

_POLL_SECS = 0.02
_BRIEF_WAIT_SECS = 0.3  # Searches and commits end within this, so such a wait is not worth a word.

_UNFINISHED = "the text is gone from search, but erasing it from the disk is unfinished"

_TARGET_PREFIX = "scrub_target "
_TARGET_KEYS = "SELECT key FROM facts WHERE substr(key, 1, :chars) = :prefix"


def schedule_scrub(db: Session, label: str | None = None) -> None:
    """Note that this transaction leaves deleted text on the disk. `label` is that of the target, if it has one."""
    set_fact(db, "scrub_due", str(times.now()))
    if label is not None:
        set_fact(db, _TARGET_PREFIX + label_digest(label), "")


class SqlScrubbing(Part):
    """The optional part `scrubbing`."""

    def unfinished(self) -> UnfinishedErasure | None:
        due_since, keys = self._read_due()
        if due_since is None:
            return None
        targets = frozenset(key.removeprefix(_TARGET_PREFIX) for key in keys)
        return UnfinishedErasure(times.to_datetime(int(due_since)), targets, self._database.space_to_scrub())

    def finish(self, observer: Observer) -> None:
        try:
            self._scrub(observer, limits.SCRUB_WAIT_SECS)
        except MemcastleError as error:
            raise self._explain(error) from None

    def finish_if_unhindered(self) -> None:
        """Finish a scrub that is due, unless a reader or the disk is in the way. Then it stays due."""
        with suppress(Conflict, StoreFailed):
            unfinished = self.unfinished()
            # Trying without the space would fill the disk under whatever else is writing to it.
            if unfinished and (unfinished.space is None or unfinished.space.is_enough):
                self._scrub(Observer(), _BRIEF_WAIT_SECS)

    def _scrub(self, observer: Observer, wait_secs: float) -> None:
        due_since, _ = self._read_due()
        if due_since is not None:
            self._database.scrub(lambda is_done: self._wait_until(is_done, observer, wait_secs))
            self._mark_scrubbed(due_since)

    def _wait_until(self, is_done: Callable[[], bool], observer: Observer, wait_secs: float) -> None:
        """Poll until no other process holds the scrub up. Say so if that takes a while, and raise if too long."""
        holder = f"another process that has a transaction open on {self._database.location}"
        began = time.monotonic()
        has_told = False
        while not is_done():
            waited = time.monotonic() - began
            if waited > _BRIEF_WAIT_SECS and not has_told:
                observer.notice(
                    f"The text is gone from search. To erase it from the disk, waiting up to {wait_secs:g} s for "
                    f"{holder}, such as an export, a backup or a database shell."
                )
                has_told = True
            if waited > wait_secs:
                raise Conflict(
                    "forget::unfinished",
                    f"{_UNFINISHED}: it is kept there by {holder}",
                    f"End that export, backup or database shell, then {HOW_TO_FINISH}.",
                )
            time.sleep(_POLL_SECS)

    def _explain(self, error: MemcastleError) -> MemcastleError:
        """Return the error for a scrub that failed, since its cause alone would suggest that nothing was changed."""
        if has_code(error, "forget::unfinished"):
            return error
        cause = error.message
        help = f"{error.help} To finish erasing, {HOW_TO_FINISH}."
        if has_code(error, "store::disk_full"):
            help = f"Free some space, then {HOW_TO_FINISH}."
        space = None
        with suppress(MemcastleError):
            space = self._database.space_to_scrub()
        if space and not space.is_enough:
            cause += f". It {space.describe()}"
        elif space and has_code(error, "store::disk_full"):
            cause = f"a disk or a quota is full. It {space.describe()}"
            help += " Half of it is needed in the temporary folder, which SQLITE_TMPDIR can move."
        return type(error)("forget::unfinished", f"{_UNFINISHED}: {cause}", help)

    @reads
    def _read_due(self, db: Session) -> tuple[str | None, list[str]]:
        """Return since when a scrub is due, if one is, and the keys of its targets."""
        due_since = get_fact(db, "scrub_due")
        return due_since, _target_keys(db) if due_since else []

    @writes
    def _mark_scrubbed(self, db: Session, due_since: str) -> None:
        """Clear the note that a scrub is due, unless a later erasure has replaced it meanwhile."""
        if db.run("DELETE FROM facts WHERE key = 'scrub_due' AND value = :due", due=due_since):
            db.run("DELETE FROM facts WHERE key IN :keys", keys=_target_keys(db))


def _target_keys(db: Session) -> list[str]:
    return db.column(_TARGET_KEYS, chars=len(_TARGET_PREFIX), prefix=_TARGET_PREFIX)
