"""Turn an agent's session into documents, one for each prompt and what follows it.

So a session of any length streams in flat memory, a new turn touches one document, and a fork that
copies the start of its parent adds only what is its own.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self
from zlib import crc32

from memcastle_sdk import filed
from memcastle_sdk.conversations import Turn, conversation, instant, project_of
from memcastle_sdk.filed import Filed
from memcastle_sdk.values import Filtered, Item, Raw, Request, Skip

# Past either limit, an exchange ends without waiting for the next prompt.
_EXCHANGE_CHARS = 24_000
_EXCHANGE_TURNS = 200
_HASH_CHARS = 8
# A replayed exchange has no owner and the earliest time, so that the original replaces it.
_NO_OWNER = "-"
_EARLIEST_TIME = "1970-01-01T00:00:00Z"


@dataclass(frozen=True)
class Wanted:
    """The options that every transcript source takes: `since`, `tools`, `dir` and `exclude_dir`."""

    since: str
    """Exchanges that ended before this time are left out. It is empty if there is no such limit."""
    tools: bool
    """Whether the output of tools is filed too."""
    inside: re.Pattern[str] | None
    """Matches the working directories that `dir` names."""
    outside: re.Pattern[str] | None
    """Matches those that `exclude_dir` names."""
    account: str | None
    """The options that select documents, in one spelling, for `Identity.account`."""

    @classmethod
    def of(cls, request: Request) -> Self:
        """Read the options of a request."""
        options = request.options
        tools = request.flag("tools")
        account = [f"{key}={options[key]}" for key in ("dir", "exclude_dir") if key in options]
        if tools:
            account.append("tools=true")
        return cls(
            since=instant(options.get("since")) or "",
            tools=tools,
            inside=_folder_pattern(options.get("dir")),
            outside=_folder_pattern(options.get("exclude_dir")),
            account=" ".join(account) or None,
        )

    def covers(self, folder: str) -> bool:
        """Return whether the user wants the sessions that ran in this working directory."""
        if self.inside and not self.inside.fullmatch(folder):
            return False
        return not (self.outside and self.outside.fullmatch(folder))


def _folder_pattern(patterns: str | None) -> re.Pattern[str] | None:
    """Compile comma-separated folders into a pattern that matches them and all that is in them.

    `*` is the only wildcard, and crosses slashes.
    """
    if not patterns:
        return None
    alternatives = []
    for folder in patterns.split(","):
        if folder.strip():
            literals = folder.strip().rstrip("/").split("*")
            alternatives.append(".*".join(map(re.escape, literals)))
    return re.compile(f"({'|'.join(alternatives)})(/.*)?")


@dataclass
class Session:
    """Gathers the turns of one session into exchanges.

    Pass all the turns to `whole`. Or stream them: `add` each turn, after calling `close` if it `opens` an exchange,
    and end with `close` and `skips`.
    """

    source: str
    uri: str
    wanted: Wanted
    facts: dict[str, Any]
    """`session_id`, `cwd` and any other metadata. Keys that start with an underscore are not filed."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many records were passed over, by reason."""
    held_back: bool = False
    """Whether `since` has left an exchange out."""
    _turns: list[Turn] = field(default_factory=list)
    _chars: int = 0
    _spoken: int = 0

    def opens(self, turn: Turn) -> bool:
        """Return whether the turn starts a new exchange. Tool output never counts, so `tools` moves no cut."""
        if turn.kind == "output":
            return False
        is_full = self._chars > _EXCHANGE_CHARS or self._spoken >= _EXCHANGE_TURNS
        return not self._turns or turn.kind == "prompt" or is_full or turn.standing != self._turns[0].standing

    def add(self, turn: Turn) -> None:
        """Add a turn to the open exchange. Tool output is dropped unless it is wanted and follows another turn."""
        if turn.kind != "output":
            self._chars += len(turn.text)
            self._spoken += 1
        if turn.kind != "output" or (self._turns and self.wanted.tools):
            self._turns.append(turn)

    def close(self) -> Iterator[Item]:
        """End the open exchange, if there is one, and yield it, or `Filtered` if the options leave it out."""
        turns = self._turns
        self._turns = []
        self._chars = 0
        self._spoken = 0
        if not turns:
            return
        metadata = {key: value for key, value in self.facts.items() if not key.startswith("_")}
        exchange = _exchange(turns, self.source, self.uri, metadata)
        if isinstance(exchange.updated_at, str) and exchange.updated_at < self.wanted.since:
            self.held_back = True
            yield Filtered()
        elif not self.wanted.covers(metadata.get("cwd") or ""):
            yield Filtered()
        else:
            yield exchange

    def whole(self, turns: Iterable[Turn]) -> Iterator[Item]:
        """Yield the exchanges of a whole session, then its skips. Turns without text are left out."""
        for turn in turns:
            if turn.text:
                if self.opens(turn):
                    yield from self.close()
                self.add(turn)
        yield from self.close()
        yield from self.skips()

    def skips(self) -> Iterator[Skip]:
        """Yield one skip for each reason that is counted in `skipped`."""
        for reason, count in self.skipped.items():
            # A skip that names the file says that some of what was said in it could not be read.
            item = f"in {self.uri}" if reason.startswith("unknown") else self.uri
            yield Skip(item, reason, "", count)


@dataclass(slots=True)
class _Exchange(Raw):
    """The raw document of one exchange, with the turns that it was made from.

    Its stored state is three words: a hash of the session that owns it, a hash of the file where it was found, and
    the hashes of its turns, run together.
    """

    turns: Sequence[Turn] = ()


def _exchange(turns: Sequence[Turn], source: str, uri: str, facts: dict[str, Any]) -> _Exchange:
    project = project_of(facts.get("cwd") or "")
    raw = conversation(turns[0].key, turns, project=project, uri=uri, tags=[source], metadata=facts)
    is_replay = turns[0].standing == "replayed"
    owner = _NO_OWNER if is_replay else _short_hash(str(facts.get("session_id")))
    turn_hashes = "".join(_short_hash(turn.role + turn.text) for turn in turns if turn.kind != "output")
    updated_at = _EARLIEST_TIME if is_replay else raw.updated_at
    state = f"{owner} {_short_hash(uri)} {turn_hashes}"
    return _Exchange(raw.id, raw.body, raw.metadata, raw.revision, updated_at, state, turns)


def _short_hash(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):0{_HASH_CHARS}x}"


def only_new(items: Iterable[Item]) -> Iterator[Item]:
    """Replace the exchanges that are filed already with `Unchanged`. Every document must come from a `Session`.

    An exchange may have been filed from this file, from a copy of it, or from a fork or its parent.
    """
    return filed.only_changed(items, _settle)


def _settle(raw: Raw, record: Filed) -> Raw | None:
    """Decide what to file for an exchange whose id is taken: itself, its turns that differ, or nothing."""
    assert isinstance(raw, _Exchange)
    if raw.revision == record.revision:
        return None
    if not record.state:
        return raw
    owner, file, hashes = raw.state.split(" ")
    filed_owner, filed_file, filed_hashes = record.state.split(" ")
    if file == filed_file:
        # The file has the last word on its own exchanges, even if one has got shorter, and so older.
        return raw if hashes.startswith(filed_hashes) else replace(raw, updated_at=None)
    if filed_owner in (owner, _NO_OWNER):
        is_shorter_copy = hashes != filed_hashes and filed_hashes.startswith(hashes)
        return None if is_shorter_copy else raw
    if filed_hashes.startswith(hashes):
        return None
    # Two sessions part ways inside this exchange. What follows is a document of its own.
    shared_turns = _common_prefix_length(hashes, filed_hashes) // _HASH_CHARS
    return _branch(raw, max(1, shared_turns), owner)


def _common_prefix_length(first: str, second: str) -> int:
    length = 0
    while length < len(first) and length < len(second) and first[length] == second[length]:
        length += 1
    return length


def _branch(exchange: _Exchange, shared_turns: int, owner: str) -> _Exchange | None:
    """Return what follows the shared turns, under an id of the owner's own. Tool output does not count as a turn."""
    spoken_indexes = [index for index, turn in enumerate(exchange.turns) if turn.kind != "output"]
    if shared_turns >= len(spoken_indexes):
        return None
    first, *rest = exchange.turns[spoken_indexes[shared_turns] :]
    turns = [replace(first, key=f"{first.key}/{owner}"), *rest]
    metadata = exchange.metadata
    return _exchange(turns, source=metadata["tags"][-1], uri=metadata["uri"], facts=metadata["metadata"])
