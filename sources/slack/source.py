"""Mine a Slack export, which has lists of people and channels, and for each channel a folder with a file a day."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

from markup import passages
from names import Names

from memcastle_sdk import (
    STILL_WORKING,
    Document,
    Filtered,
    HostError,
    Identity,
    InvalidInput,
    Item,
    Link,
    Raw,
    Removed,
    Request,
    Run,
    Skip,
    Source,
    Thread,
    conversations,
    filed,
    log,
    places,
)
from memcastle_sdk.conversations import Turn, conversation, instant
from memcastle_sdk.jsonstreams import Bad, object_of, text_of, values
from memcastle_sdk.places import Part
from memcastle_sdk.values import fingerprint

_DAY = re.compile(r"(.*)/\d{4}-\d\d-\d\d\.json$")
_DAY_NAME_CHARS = len("2026-03-01.json")
_PEOPLE = ("/users.json", "/org_users.json")
_CHANNELS = ("/channels.json", "/groups.json", "/dms.json", "/mpims.json")
_HOUSEKEEPING = re.compile(
    r"(channel|group)_\w+|bot_(add|remove|enable|disable)|(un)?pinned_item|reminder_add|tombstone|message_(deleted|changed)"
)


class _Message(NamedTuple):
    """One message, which has a turn for its author and one for each message that it forwards."""

    ts: str
    root: str
    """The `ts` of the first message of its thread."""
    turns: list[Turn]
    changed: str
    """When it was last edited, or else written. It is empty if that is not known."""


class Slack(Source):
    """Files each message with its replies as a document, with names in place of ids."""

    def identify(self, request: Request) -> Identity:
        return places.identify(request, "slack", "messages")

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(_read_export(run.request))

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)


def _read_export(request: Request) -> Iterator[Item]:
    parts = yield from places.json_parts(request)
    days = _days_by_folder(request, parts)
    if not days:
        raise InvalidInput(
            f"{request.locator} holds no Slack messages",
            "Name the export's ZIP file or folder, which has a folder of days for each channel.",
        )
    lists = [part for part in parts if part.name.endswith(_PEOPLE + _CHANNELS)]
    names = yield from _read_names(request, lists)

    def read(channel: Part) -> Iterator[Item]:
        return _Channel(request, channel.path, names).read(days[channel.path])

    # A thread's replies lie in their own days' files, so a channel is read again as a whole.
    channels = [Part(folder, None, stamp=fingerprint(repr(days[folder] + lists))) for folder in sorted(days)]
    yield from places.each_changed(request, channels, read)


def _days_by_folder(request: Request, parts: list[Part]) -> dict[str, list[Part]]:
    """Group the files of messages by channel. One that the user named counts by its content, whatever its name."""
    days: dict[str, list[Part]] = defaultdict(list)
    for part in parts:
        if day := _DAY.match(part.name):
            days[day[1]].append(part)
        elif part.name == request.locator and any("ts" in object_of(value) for value in values(part.path)):
            days[part.name.rpartition("/")[0]].append(part)
    return days


def _read_names(request: Request, lists: list[Part]) -> Generator[Item, None, Names]:
    """Read the lists of people, and then those of channels, which may be called after people."""
    people_lists = [part for part in lists if part.name.endswith(_PEOPLE)]
    channel_lists = [part for part in lists if part.name.endswith(_CHANNELS)]
    names = Names()
    for part in people_lists:
        people = yield from _read_objects(request, part)
        for person in people:
            names.add_person(person)
    for part in channel_lists:
        channels = yield from _read_objects(request, part)
        for channel in channels:
            names.add_channel(channel)
    if not channel_lists:
        log.warning("without channels.json, these messages would be filed again from the whole export")
    return names


def _read_objects(request: Request, part: Part) -> Generator[Item, None, list[dict[str, Any]]]:
    """Return the objects in a file, and yield a skip for whatever else it has."""
    found = []
    try:
        for value in values(part.path, part.member):
            if isinstance(value, dict):
                found.append(value)
            else:
                yield Skip(part.name, value.reason if isinstance(value, Bad) else "malformed record")
    except HostError as error:
        yield places.unreadable(request, part.name, error)
    yield STILL_WORKING
    return found


class _Channel:
    """Gathers the messages of one channel into threads.

    A thread's id is `CHANNEL/ROOT`, where `ROOT` is the `ts` of its first message, and its state lists the `ts` of each
    reply. An orphan, which is a reply whose root is not in the export, is filed alone as `CHANNEL/ROOT/REPLY`.
    """

    def __init__(self, request: Request, folder: str, names: Names) -> None:
        self._request = request
        self._names = names
        self._id, self._name = names.channel_in(folder.rpartition("/")[2])
        self._since = instant(request.options.get("since")) or ""
        # The states of the filed threads that have replies, and of the filed orphans.
        self._filed = {
            record.id: record.state for record in filed.scan(f"{self._id}/") if record.state or record.id.count("/") > 1
        }

    def read(self, days: list[Part]) -> Iterator[Item]:
        """Yield the threads. The days are read backwards, so replies come before their root and only they are held."""
        replies: dict[str, list[_Message]] = defaultdict(list)
        for day in reversed(days):
            records = yield from _read_objects(self._request, day)
            records.sort(key=lambda record: text_of(record.get("ts")), reverse=True)
            for record in records:
                if _HOUSEKEEPING.fullmatch(text_of(record.get("subtype"))):
                    continue
                message = self._message(record, day)
                if isinstance(message, Skip):
                    yield message
                elif message.root != message.ts:
                    replies[message.root].append(message)
                else:
                    yield from self._thread(message, replies.pop(message.ts, []))
        for root, orphans in replies.items():
            yield from self._orphans(root, orphans)

    def _message(self, record: dict[str, Any], day: Part) -> _Message | Skip:
        """Read one record of a day's file."""
        if places.is_nested_too_deep(record):
            return Skip(day.name, "nested too deep")
        said = passages(record, self._names)
        if not said:
            return Skip(day.name, "message without text")
        ts = str(record.get("ts") or fingerprint(day.name[-_DAY_NAME_CHARS:] + said[0].text)[:12])
        written = instant(record.get("ts"))
        edited = instant(object_of(record.get("edited")).get("ts"))
        turns = [Turn(ts, speaker, text, written) for speaker, text in said]
        return _Message(ts, str(record.get("thread_ts") or ts), turns, changed=edited or written or "")

    def _thread(self, root: _Message, replies: list[_Message]) -> Iterator[Item]:
        """Yield a thread, and remove those of its replies that an earlier run filed alone."""
        document = self._document(root.ts, [root, *replies], links=[])
        yield document
        if isinstance(document, Raw):
            for reply in replies:
                orphan_id = f"{document.id}/{reply.ts}"
                if orphan_id in self._filed:
                    yield Removed(orphan_id)

    def _orphans(self, root: str, replies: list[_Message]) -> Iterator[Item]:
        """Yield each reply as a document of its own, unless the filed thread has it.

        The root is older than this export. Under its id, these would replace the whole thread.
        """
        thread_id = f"{self._id}/{root}"
        filed_replies = self._filed.get(thread_id, "").split()
        for reply in replies:
            if reply.ts not in filed_replies:
                yield self._document(f"{root}/{reply.ts}", [reply], [Link("child-of", thread_id)])

    def _document(self, key: str, messages: list[_Message], links: list[Link]) -> Raw | Filtered:
        """Lay out the messages of one thread in order, each once, unless all are older than `since`."""
        root = messages[0].root
        by_ts = {message.ts: message for message in messages}
        order = sorted(by_ts)
        raw = conversation(
            f"{self._id}/{key}",
            [turn for ts in order for turn in by_ts[ts].turns],
            room=self._name,
            uri=f"slack://channel/{self._id}/{root}",
            tags=["slack", f"channel:{self._name}"],
            metadata={"channel": self._name, "ts": root},
            links=links,
            thread=Thread(f"{self._id}/{root}"),
        )
        updated = max(message.changed for message in messages)
        raw.state = " ".join(order[1:])
        raw.updated_at = updated or None
        return Filtered() if updated and updated < self._since else raw
