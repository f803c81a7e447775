"""File each exchange once, though copies, forks and their parents all hold it.

The session that files an exchange first owns it. If another parts ways with it inside that exchange, the other's own
turns are an ending: a document whose id is the key of the first of them, a slash and the hash of that session.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from memcastle_sdk import filed
from memcastle_sdk._drafts import HASH_CHARS, NO_OWNER, Exchange, milliseconds
from memcastle_sdk.filed import Filed
from memcastle_sdk.values import Item, Raw, Unchanged

_OWNER = re.compile(rf"[0-9a-f]{{{HASH_CHARS}}}|{NO_OWNER}")


class Forks:
    """Decides, for one run or one task, what to file of each exchange."""

    def __init__(self, endings: dict[str, list[str]] | None = None) -> None:
        self.endings = endings
        """By owner, the keys at which its filed endings start, once `recall` has found them."""

    def recall(self) -> None:
        """Find the endings that are filed, for a run that reads every file again.

        The host may then have no state to say who owns an exchange, as after an upgrade, or when it was forgotten.
        Whichever session is read first would take it, and the other's turns would be filed anew as an ending.
        """
        if self.endings is not None:
            return
        self.endings = defaultdict(list)
        for record in filed.scan():
            key, _, owner = record.id.rpartition("/")
            if key and _OWNER.fullmatch(owner):
                self.endings[owner].append(key)

    def only_new(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield the same stream, with `Unchanged` for what is filed, and endings in place of their exchanges."""
        return filed.only_changed(map(self._as_filed_before, items), self._settle)

    def _as_filed_before(self, item: Item) -> Item:
        """Return an exchange's ending if that is what its session has filed, and otherwise the item itself."""
        if not self.endings or not isinstance(item, Exchange):
            return item
        keys = self.endings.get(_owner_of(item), ())
        for index in _counted_indexes(item)[1:]:
            if item.draft.turns[index].key in keys:
                return _ending(item, index) or Unchanged()
        return item

    def _settle(self, raw: Raw, record: Filed) -> Raw | None:
        """Decide what to file for an exchange whose id is taken: itself, its ending, or nothing."""
        assert isinstance(raw, Exchange)
        if raw.revision == record.revision:
            return None
        if not record.state:
            self.recall()
            as_before = self._as_filed_before(raw)
            return as_before if isinstance(as_before, Raw) else None
        owner, file, hashes = raw.state.split(" ")
        filed_owner, filed_file, filed_hashes = record.state.split(" ")
        if file == filed_file:
            # The file has the last word on its own exchanges, even if one has got shorter, and so older.
            return raw if hashes.startswith(filed_hashes) else replace(raw, updated_at=None)
        if filed_owner in (owner, NO_OWNER):
            is_shorter_copy = hashes != filed_hashes and filed_hashes.startswith(hashes)
            return None if is_shorter_copy else raw
        if filed_hashes.startswith(hashes):
            return None
        shared_turns = max(1, _common_prefix_length(hashes, filed_hashes) // HASH_CHARS)
        own_indexes = _counted_indexes(raw)[shared_turns:]
        return _ending(raw, own_indexes[0]) if own_indexes else None


def _common_prefix_length(first: str, second: str) -> int:
    length = 0
    while length < len(first) and length < len(second) and first[length] == second[length]:
        length += 1
    return length


def _owner_of(exchange: Exchange) -> str:
    return exchange.state.partition(" ")[0]


def _counted_indexes(exchange: Exchange) -> list[int]:
    return [index for index, turn in enumerate(exchange.draft.turns) if turn.counted_text]


def _ending(exchange: Exchange, index: int) -> Exchange | None:
    """Return an exchange from the turn at `index` on, or `None` if that leaves nothing to show."""
    draft = exchange.draft
    first = draft.turns[index]
    # Sessions often part ways because the user answered otherwise, so an answer just before belongs to the ending.
    while not draft.turns[index - 1].counted_text and draft.turns[index - 1].role == "user":
        index -= 1
    id = f"{first.key}/{_owner_of(exchange)}"
    ending = replace(draft, id=id, place=max(draft.place, milliseconds(first.time)), turns=draft.turns[index:])
    if not ending.has_content(with_steps=exchange.origin.shows_activity):
        return None
    return exchange.origin.document(ending)
