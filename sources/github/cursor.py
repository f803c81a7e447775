"""Keep track of how far a round of the selected repositories has come.

A run that is cut short leaves its round unfinished, and the next goes on with it. Starting again would spend the
whole rate limit on repositories that are done, since even a 304 counts for someone who is signed out.
"""

from dataclasses import dataclass, field
from typing import Any, Self

from memcastle_sdk import Checkpoint, InvalidCursor


@dataclass
class Cursor:
    """The source's cursor. It stays small for any number of repositories, since each has a `Progress` of its own."""

    after: str
    """The `Selection.after` of the round."""
    is_catching_up: bool = False
    """Whether this round only follows one that was resumed, for what changed while that stood still."""
    finished: int = 0
    """How many repositories the round has read."""
    pattern: int = 0
    """The index of the present pattern in `Selection.include`."""
    listing: str = ""
    """The name of the list of repositories that is being read for it; empty before the first."""
    page: str = ""
    """The URL of the present page of that list; empty for the first."""
    finished_on_page: list[str] = field(default_factory=list)
    """The ids of that page's repositories that have been read."""

    @classmethod
    def resume(cls, saved: Any, after: str) -> Self:
        """Return the saved round, or a new one if there is none or if it left out something that is now wanted."""
        if saved is None:
            return cls(after)
        try:
            cursor = cls(**saved["round"])
            if after < cursor.after:
                return cls(after)
        except (KeyError, TypeError):
            raise InvalidCursor("the cursor has the wrong shape") from None
        cursor.after = after
        return cursor

    def move_to(self, listing: str, page: str = "") -> None:
        """Go on to a page of a list of repositories."""
        self.listing = listing
        self.page = page
        self.finished_on_page = []

    def checkpoint(self, step: str = "") -> Checkpoint:
        """Return a checkpoint that saves the round.

        `step` is any text that changes as a repository is read. The host gives up on a source that keeps meeting
        rate limits without moving its cursor.
        """
        return Checkpoint({"round": vars(self).copy(), "step": step})
