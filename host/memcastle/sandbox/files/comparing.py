"""Pair a folder's listing with what is filed under it, which is several times as fast here as in a guest."""

import json
from collections.abc import Callable, Iterator
from itertools import chain, count, islice
from typing import Any

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.sandbox.files.listing import Entry

AskFiled = Callable[..., tuple[Any, ...]]
"""Calls a function of the `filed` import, by its name."""
_Record = list[str]
"""A filed document's id, revision and state."""
_Pair = tuple[Entry | None, _Record | None]


class Comparisons:
    """The comparisons that one instance has begun, each under the token with which it asks for the next page."""

    def __init__(self) -> None:
        self._open: dict[str, Iterator[_Pair]] = {}
        self._tokens = map(str, count())

    def begin(self, root: str, entries: Iterator[Entry], ask: AskFiled) -> str:
        """Start to compare the entries under `root` with its records, and return the token of the first page."""
        return self._keep(_pair(entries, _records(root, ask)))

    def page(self, token: str, hides_unchanged: bool) -> tuple[str, int, str | None]:
        """Return the next pairs as JSON, the number of those that were hidden, and the token of the page after."""
        pairs = self._open.pop(token, None)
        if pairs is None:
            raise Refusal("failed", "`after` is not the `next` of a comparison that is under way")
        page = list(islice(pairs, limits.LISTING_ENTRIES))
        shown = [pair for pair in page if not _is_unchanged(*pair)] if hides_unchanged else page
        next_token = self._keep(pairs) if len(page) == limits.LISTING_ENTRIES else None
        return json.dumps(shown, check_circular=False), len(page) - len(shown), next_token

    def _keep(self, pairs: Iterator[_Pair]) -> str:
        token = next(self._tokens)
        self._open[token] = pairs
        if len(self._open) > limits.OPEN_READERS:
            del self._open[next(iter(self._open))]
        return token


def _is_unchanged(entry: Entry | None, record: _Record | None) -> bool:
    if entry is None or record is None:
        return False
    _, kind, size, modified, changed = entry
    _, revision, state = record
    return kind == "file" and revision != "" and state == f"{size} {modified} {changed}"


def _records(root: str, ask: AskFiled) -> Iterator[_Record]:
    """Return the record of `root` itself, and then those under it."""

    def answers() -> Iterator[str]:
        records, _ = ask("lookup", [root])
        yield records
        prefix = root.rstrip("/") + "/"
        records, after = ask("scan", prefix, None)
        yield records
        while after is not None:
            records, after = ask("scan", prefix, after)
            yield records

    return chain.from_iterable(map(json.loads, answers()))


def _pair(entries: Iterator[Entry], records: Iterator[_Record]) -> Iterator[_Pair]:
    """Yield each entry with its record, and `None` for whichever of the two is missing. Both ascend by path.

    An entry that is no file comes alone first. Then it comes with its record or, if a folder, each record under it.
    """
    record = next(records, None)
    for entry in entries:
        path = entry[0]
        while record and record[0] < path:
            yield None, record
            record = next(records, None)
        if record and record[0] == path and entry[1] == "file":
            yield entry, record
            record = next(records, None)
            continue
        yield entry, None
        while record and (record[0].startswith(path) if path.endswith("/") else record[0] == path):
            yield entry, record
            record = next(records, None)
    if record:
        yield None, record
        yield from ((None, rest) for rest in records)
