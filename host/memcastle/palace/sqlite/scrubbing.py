"""Rewrite the places where SQLite keeps deleted bytes: the word index's segments, the file's free space and the log.

`secure_delete` would be cheaper than a vacuum, but holds only if every program that ever wrote the file had it on,
which cannot be known. Nor does it reach the word index, which keeps deleted words until its segments are merged.
"""

import time

import apsw

from memcastle.model import limits

# Writers wait while the log is truncated. So one try gives up this soon, and they have a while before the next.
_TRUNCATE_SECS = 0.1
_RETRY_SECS = 0.2
_LOCK_POLL_SECS = 0.002

_USED_BYTES = """
    SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_WORD_INDEX_BYTES = "SELECT coalesce(sum(length(block)), 0) FROM words_data"


def rewrite_file(db: apsw.Connection) -> None:
    """Merge the word index, which drops the words of deleted drawers, and write the whole file anew."""
    db.execute("INSERT INTO words (words) VALUES ('optimize')")
    db.execute("VACUUM")


def bytes_to_rewrite(db: apsw.Connection) -> int:
    """Return the most free space that `rewrite_file` takes.

    The merged index goes to the log and to the file. The vacuum's copy goes to a temporary file and to the log.
    """
    return int(2 * db.execute(_WORD_INDEX_BYTES).get + 2 * db.execute(_USED_BYTES).get + limits.MIB)


class LogTruncation:
    """Tries to move the write-ahead log into the file and to empty it, without making writers wait for a reader.

    A truncating checkpoint holds the write lock for as long as it waits for readers. A passive one takes no lock, and
    shows whether a reader is behind, so it goes first. This replaces the connection's busy handler.
    """

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._frames_before: int | None = None
        self._next_try = 0.0

    def attempt(self) -> bool:
        """Return whether the log is empty now. If it is not, call this again."""
        if not self._readers_keep_up() or time.monotonic() < self._next_try:
            return False
        deadline = time.monotonic() + _TRUNCATE_SECS

        def wait_briefly(earlier_calls: int) -> bool:
            time.sleep(_LOCK_POLL_SECS)
            return time.monotonic() < deadline

        self._db.set_busy_handler(wait_briefly)
        was_busy, _, _ = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").get
        self._next_try = time.monotonic() + _RETRY_SECS
        return not was_busy

    def _readers_keep_up(self) -> bool:
        """Move into the file what no reader needs. Return whether that is all that the log held at an earlier call.

        In a busy palace some reader is always a little behind the latest commit, which is no reason not to try.
        """
        was_busy, frames, moved = self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").get
        if was_busy:  # Another process is making a checkpoint.
            return False
        if self._frames_before is None or frames < self._frames_before:
            self._frames_before = frames
        if moved < self._frames_before:
            return False
        self._frames_before = None
        return True
