"""A Slack export: each message with its replies, and names in place of ids."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterator
from typing import Any

from markup import Names, render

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
_PEOPLE = ("/users.json", "/org_users.json")
_CHANNELS = ("/channels.json", "/groups.json", "/dms.json", "/mpims.json")
_HOUSEKEEPING = re.compile(
    r"(channel|group)_\w+|bot_(add|remove|enable|disable)|(un)?pinned_item|reminder_add|tombstone|message_(deleted|changed)"
)


class Slack(Source):
    def identify(self, request: Request) -> Identity:
        return places.identify(request, "slack", "messages")

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(_export(run.request))

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)


def _export(request: Request) -> Iterator[Item]:
    parts = yield from places.json_parts(request)
    days: dict[str, list[Part]] = defaultdict(list)
    for part in parts:
        if day := _DAY.match(part.name):
            days[day[1]].append(part)
        elif part.name == request.locator and any("ts" in object_of(each) for each in values(part.path)):
            days[part.name.rpartition("/")[0]].append(part)
    if not days:
        raise InvalidInput(
            f"{request.locator} holds no Slack messages",
            "Name the export's ZIP file or folder, which has a folder of days for each channel.",
        )
    names, lists = Names(), [part for part in parts if part.name.endswith(_PEOPLE + _CHANNELS)]
    for part in sorted(lists, key=lambda part: part.name.endswith(_CHANNELS)):
        for entry in (yield from _objects(request, part)):
            (names.add_person if part.name.endswith(_PEOPLE) else names.add_channel)(entry)
    if not any(part.name.endswith(_CHANNELS) for part in lists):
        log.warning("without channels.json, these messages would be filed again from the whole export")
    # A thread's replies lie in their own days' files, so a channel is read again as a whole.
    channels = [Part(folder, None, fingerprint(repr([*own, *lists]))) for folder, own in sorted(days.items())]
    yield from places.each_changed(
        request, channels, lambda channel: _channel(request, channel.path, days[channel.path], names)
    )


def _objects(request: Request, part: Part) -> Generator[Item, None, list[dict[str, Any]]]:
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


def _channel(request: Request, folder: str, days: list[Part], names: Names) -> Iterator[Item]:
    """Reads the days backwards, so that replies are met before their root and only they are held."""
    id, name = names.channel_in(folder.rpartition("/")[2])
    since = instant(request.options.get("since")) or ""
    replies: dict[str, list[tuple[Turn, str]]] = defaultdict(list)
    # What is filed of threads: their replies' times, and the replies that came without their root.
    threads = {each.id: each.state for each in filed.scan(f"{id}/") if each.state or each.id.count("/") > 1}

    def thread(key: str, said: list[tuple[Turn, str]], root: str, links: list[Link]) -> Item:
        turns = sorted({turn.key: turn for turn, _ in said}.values(), key=lambda turn: turn.key)
        uri = f"slack://channel/{id}/{root}"
        raw = conversation(
            f"{id}/{key}",
            turns,
            room=name,
            uri=uri,
            tags=["slack", f"channel:{name}"],
            metadata={"channel": name, "ts": root},
            links=links,
        )
        raw.state = " ".join(turn.key for turn in turns[1:])
        raw.updated_at = (updated := max(changed for _, changed in said)) or None
        return Filtered() if updated and updated < since else raw

    for day in reversed(days):
        messages = yield from _objects(request, day)
        for message in sorted(messages, key=lambda each: text_of(each.get("ts")), reverse=True):
            if _HOUSEKEEPING.fullmatch(text_of(message.get("subtype"))):
                continue
            if not (text := render(message, names)):
                yield Skip(day.name, "message without text")
                continue
            ts = str(message.get("ts") or fingerprint(day.name[-15:] + text)[:12])
            turn = Turn(ts, names.author(message), text, instant(message.get("ts")))
            said = (turn, instant(object_of(message.get("edited")).get("ts")) or turn.time or "")
            if (root := str(message.get("thread_ts") or ts)) != ts:
                replies[root].append(said)
            else:
                own = replies.pop(ts, [])
                yield (whole := thread(ts, [said, *own], ts, []))
                taken_in = (f"{id}/{ts}/{turn.key}" for turn, _ in own if isinstance(whole, Raw))
                yield from (Removed(each) for each in taken_in if each in threads)
    for root, orphans in replies.items():
        # The root is older than this export. Under its id, these would replace the whole thread.
        in_thread = threads.get(f"{id}/{root}", "").split()
        for said in (each for each in orphans if each[0].key not in in_thread):
            yield thread(f"{root}/{said[0].key}", [said], root, [Link("child-of", f"{id}/{root}")])
