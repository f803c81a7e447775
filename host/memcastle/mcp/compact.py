"""JSON answers that fit an agent's context: bounded, and saying how to get the rest."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from memcastle.mcp.fitting import most_that_fit
from memcastle.mcp.json_text import dump, fits, shorten_escaped
from memcastle.mcp.reading import Opened, Part, most_chars, split_parts, write_position
from memcastle.model import limits
from memcastle.model.authors import author_of
from memcastle.model.digest import Digest
from memcastle.model.drawers import Drawer, happened_at
from memcastle.model.entities import Entity, Mention
from memcastle.model.facts import Fact
from memcastle.model.jobs import Job
from memcastle.model.links import Graph
from memcastle.model.memories import Memory
from memcastle.model.queries import Hit
from memcastle.model.reading import Thread
from memcastle.model.serial import to_json
from memcastle.services.castle import Castle
from memcastle.services.memory.wake_up import WakeUp

T = TypeVar("T")

_LEFT_OUT = ("short_id", "room", "content_hash", "created_at", "updated_at", "content")
_FOR_PEOPLE = ("snippet", "highlights", "offset", "excerpt", "location", "subject")
_ORIGIN_KEYS = ("source", "document", "chunk", "title", "occurred_at")
_LABEL_CHARS = 300
_METADATA_CHARS = 500
_LEAD_CHARS = 200  # What is shown before the match, in a hit that must be cut.
_LEAST_TEXT_CHARS = 300
_SKIP_REASONS = 10
_FACT_LINKS = 10
_ALIASES = 10
_EDGES = 2 * limits.AGENT_RESULTS


def bounded_limit(limit: int, default: int) -> int:
    """Return the limit that was asked for, or `default` for 0, but no more than an agent may be given."""
    return min(limit or default, limits.AGENT_RESULTS)


def fitted(build: Callable[[int, int], T], most_items: int) -> T:
    """Return the fullest answer that fits. `build(items, chars)` makes one of so many items, with `chars` of each text.

    Short texts stay whole, and long ones share what is left. Items are left out only once that share is small.
    """
    items = most_that_fit(most_items, lambda items: fits(build(items, _LEAST_TEXT_CHARS)))
    chars = most_that_fit(limits.AGENT_ANSWER_CHARS, lambda chars: fits(build(items, chars)))
    return build(items, max(chars, _LEAST_TEXT_CHARS))


def excerpts(found: Sequence[Drawer | Hit], chars: int) -> list[dict[str, Any]]:
    """Return drawers or hits with up to `chars` of each one's text."""
    return [excerpt(item, _excerpt_start(item, chars), chars) for item in found]


def first_excerpts(found: Sequence[Drawer | Hit], items: int, chars: int) -> list[dict[str, Any]]:
    """Return the excerpts of the first `items`. If more were found, `omitted` in the last says how many."""
    shown = excerpts(found[:items], chars)
    if 0 < items < len(found):
        shown[-1]["omitted"] = len(found) - items
    return shown


def drawer(found: Drawer, start: int = 0, **more: object) -> dict[str, Any]:
    """Return some `more` fields and one drawer, with as much of its text from `start` as fits."""
    return fitted(lambda _, chars: more | excerpt(found, start, chars), 1)


def excerpt(found: Drawer | Hit, start: int, chars: int) -> dict[str, Any]:
    """Return a drawer or a hit with `chars` of its text from `start`. If that is not all, `truncated` says so."""
    shown = _labels(found)
    text = _drawer_of(found).content
    end = start + chars
    shown["content"] = text[start:end]
    if shown["content"] != text:
        next_offset = end if end < len(text) else None
        shown["truncated"] = {"chars": len(text), "offset": start, "next_offset": next_offset}
    return shown


def _labels(found: Drawer | Hit) -> dict[str, Any]:
    """Return what an agent is told of a drawer or a hit, apart from its text."""
    fields = found.to_json()
    source = fields["source"]
    if source["origin"]:
        source["origin"] = _brief_origin(source["origin"])
    fields["tags"] = _first_tags(fields["tags"])
    fields["copies"] = fields.get("copies", [])[:1]
    fields["copy_count"] = fields.get("copy_count") or None
    left_out = (*_LEFT_OUT, *_FOR_PEOPLE)
    labels: dict[str, Any] = pruned({key: value for key, value in fields.items() if key not in left_out})
    return labels


def _brief_origin(origin: dict[str, Any]) -> dict[str, Any]:
    """Return the main keys of a drawer's origin, with its metadata if that is short."""
    brief = {key: origin[key] for key in _ORIGIN_KEYS}
    if len(json.dumps(origin["metadata"])) <= _METADATA_CHARS:
        brief["metadata"] = origin["metadata"]
    return brief


def _first_tags(tags: list[str]) -> list[str]:
    """Return as many tags as take no more room than one label."""
    kept = []
    chars = 0
    for tag in tags:
        chars += len(dump(tag)) + len(",")
        if chars > _LABEL_CHARS:
            break
        kept.append(tag)
    return kept


def job(found: Job, *, brief: bool = False) -> dict[str, Any]:
    """Return a job with the figures of its result and, unless it is to be `brief`, the lists that an agent can use."""
    fields = found.to_json()
    result = fields["result"]
    if result:
        fields["result"] = {key: value for key, value in result.items() if not isinstance(value, list | dict)}
        if not brief:
            fields["result"] |= _result_lists(result)
    shown: dict[str, Any] = pruned(fields)
    return shown


def _result_lists(result: dict[str, Any]) -> dict[str, Any]:
    skips = result.get("skips", [])[:_SKIP_REASONS]
    lists = {
        "warnings": result.get("warnings"),
        "findings": result.get("findings"),
        "skips": [{"reason": skip["reason"], "count": skip["count"]} for skip in skips],
    }
    drawer_ids = result.get("drawers")
    if isinstance(drawer_ids, list):  # A checkpoint has ids there, and other jobs have a number.
        lists["drawers"] = drawer_ids[: limits.AGENT_RESULTS]
        lists["facts"] = result.get("facts", [])[: limits.AGENT_RESULTS]
    return lists


def graph(found: Graph) -> dict[str, Any]:
    """Return a graph with a preview of each drawer, and a bounded number of edges."""
    nodes = [
        {
            "id": node.id,
            "label": node.label,
            "uri": node.source.uri,
            "preview": node.preview(),
            "valid_to": to_json(node.valid_to),
        }
        for node in found.nodes
    ]
    edges = to_json(found.edges[:_EDGES])
    truncated = found.truncated or len(found.edges) > _EDGES
    return {"nodes": pruned(nodes), "edges": pruned(edges), "truncated": truncated}


def wake_up(found: WakeUp) -> dict[str, Any]:
    """Return what an agent is to know as it starts. `omitted` also counts what the answer has no room for."""
    lengths = [len(found.recent_highlights), len(found.recent_notes), len(found.recent_conversations)]
    fields = found.to_json() | {"project": pruned(found.project), "notices": pruned(found.notices)}

    def build(items: int, chars: int) -> dict[str, Any]:
        return fields | {
            "diary": excerpt(found.diary, 0, chars) if found.diary else None,
            "recent_highlights": excerpts(found.recent_highlights[:items], chars),
            "recent_notes": excerpts(found.recent_notes[:items], chars),
            "recent_conversations": pruned(to_json(found.recent_conversations[:items])),
            "omitted": found.omitted + sum(max(length - items, 0) for length in lengths),
        }

    return fitted(build, max(lengths))


def thread_page(castle: Castle, opened: Opened) -> dict[str, Any]:
    """Return as much of a thread as fits, with the positions of what comes before and after it."""
    fields = {"thread": _thread(opened.thread), "first": opened.first or opened.previous, "previous": opened.previous}

    def build(chars: int) -> dict[str, Any]:
        shown, following = split_parts(opened.parts, chars)
        next_position = write_position(castle, following.drawer.id, following.start) if following else None
        return fields | {"parts": [_part(part) for part in shown], "next": next_position}

    most = most_chars(opened.parts, limits.AGENT_ANSWER_CHARS)
    return build(most_that_fit(most, lambda chars: fits(build(chars))))


def _part(part: Part) -> dict[str, Any]:
    drawer = part.drawer
    labels = {
        "id": drawer.id,
        "author": author_of(drawer).label,
        "at": happened_at(drawer),
        "valid_to": drawer.valid_to,
        "superseded_by": drawer.superseded_by,
        "annotation": drawer.annotation,
        "offset": part.start,
        "line": part.line,
    }
    return {**pruned(to_json(labels)), "content": part.text}


def _thread(found: Thread) -> Any:
    return pruned(found.to_json() | {"labels": _first_tags(found.labels)})


def timeline(threads: Sequence[Thread], next_cursor: str | None, notices: Sequence[str] = ()) -> dict[str, Any]:
    """Return a page of a timeline."""
    return {"threads": [_thread(thread) for thread in threads], "next_cursor": next_cursor, "notices": list(notices)}


def digest(found: Digest) -> dict[str, Any]:
    """Return a digest with as many entries in each list as fit. `omitted` also counts the others."""
    fields = found.to_json() | {"project": pruned(found.project)}
    lists = {key: value for key, value in fields.items() if isinstance(value, list)}

    def build(items: int) -> dict[str, Any]:
        omitted = found.omitted + sum(len(entries[items:]) for entries in lists.values())
        return fields | {key: entries[:items] for key, entries in lists.items()} | {"omitted": omitted}

    return build(most_that_fit(max(map(len, lists.values())), lambda items: fits(build(items))))


def memory(found: Memory) -> dict[str, Any]:
    """Return a memory with the start of its text, since the agent that has just written it knows the rest."""
    said = {key: value for key, value in found.to_json().items() if key != "drawer"}
    return {**pruned(said), "drawer": excerpt(found.drawer, 0, _LEAST_TEXT_CHARS)}


def entity(found: Entity) -> Any:
    """Return an entity with its first few aliases."""
    return pruned(found.to_json() | {"aliases": found.aliases[:_ALIASES]})


def fact(found: Fact) -> Any:
    """Return a fact with its first few links."""
    fields = found.to_json()
    fields["lifecycle"]["links"] = fields["lifecycle"]["links"][:_FACT_LINKS]
    return pruned(fields)


def mention(found: Mention) -> Any:
    """Return the id of a drawer that mentions an entity, who wrote it and when, and the words around the name."""
    drawer = found.drawer
    start = max(drawer.content.find(found.name) - _LEAD_CHARS // 2, 0)
    labels = {"id": drawer.id, "author": author_of(drawer).label, "at": happened_at(drawer), "project": drawer.project}
    return pruned(to_json(labels) | {"quote": drawer.content[start : start + _LEAD_CHARS]})


def _drawer_of(found: Drawer | Hit) -> Drawer:
    return found.drawer if isinstance(found, Hit) else found


def _excerpt_start(found: Drawer | Hit, chars: int) -> int:
    """Return where an excerpt of `chars` starts. A hit that must be cut shows the part that matched."""
    text = _drawer_of(found).content
    if not isinstance(found, Hit) or len(text) <= chars:
        return 0
    lead = min(_LEAD_CHARS, chars // 4)
    latest_start = len(text) - chars
    return max(0, min(found.offset - lead, latest_start))


def pruned(value: Any) -> Any:
    """Return a JSON value without its null and empty fields, and with every text cut to the length of a label."""
    if isinstance(value, dict):
        return {key: pruned(item) for key, item in value.items() if item not in (None, [], {})}
    if isinstance(value, list):
        return [pruned(item) for item in value]
    if isinstance(value, str):
        return shorten_escaped(value, _LABEL_CHARS)
    return value
