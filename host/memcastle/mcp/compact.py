"""Answers that fit an agent's context: bounded, and saying how to get the rest."""

import json
from collections.abc import Sequence
from typing import Any

from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.errors import MemcastleError
from memcastle.model.jobs import Job
from memcastle.model.links import Graph
from memcastle.model.queries import Hit
from memcastle.model.serial import to_json
from memcastle.model.text import shorten
from memcastle.services.memory.wake_up import Conversation

_LEFT_OUT = ("short_id", "room", "content_hash", "created_at", "updated_at", "content")
_FOR_PEOPLE = ("snippet", "highlights", "offset", "excerpt", "location", "subject")
_ORIGIN_KEYS = ("source", "document", "chunk", "title", "occurred_at")
_LABEL_CHARS = 300
_METADATA_CHARS = 500
_LEAD_CHARS = 200  # What is shown before the match, in a hit that must be cut.
_TAG_OVERHEAD_CHARS = 5  # A tag's quotes, its comma and its line.
_SKIP_REASONS = 10
_EDGES = 2 * limits.AGENT_RESULTS


def bounded_limit(limit: int, default: int) -> int:
    """Return the limit that was asked for, or `default` for 0, but no more than an agent may be given."""
    return min(limit or default, limits.AGENT_RESULTS)


def drawers(found: Sequence[Drawer | Hit]) -> list[dict[str, Any]]:
    """Return drawers or hits within one budget of text. Short texts stay whole, and long ones share what is left."""
    chars = _fair_share([len(_drawer_of(item).content) for item in found])
    return [excerpt(item, _excerpt_start(item, chars), chars) for item in found]


def drawer(found: Drawer) -> dict[str, Any]:
    """Return one drawer, with as much of its text as the budget allows."""
    return drawers([found])[0]


def _fair_share(lengths: list[int]) -> int:
    """Return how many characters each text may have, so that together they fit the budget."""
    remaining = limits.AGENT_TEXT_CHARS
    share = remaining
    for whole_texts, length in enumerate(sorted(lengths)):
        share = remaining // (len(lengths) - whole_texts)
        if length > share:
            break
        remaining -= length
    return share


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
    labels: dict[str, Any] = _prune({key: value for key, value in fields.items() if key not in left_out})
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
        chars += len(tag) + _TAG_OVERHEAD_CHARS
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
    shown: dict[str, Any] = _prune(fields)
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
    return {"nodes": _prune(nodes), "edges": _prune(edges), "truncated": truncated}


def conversations(found: Sequence[Conversation]) -> list[dict[str, Any]]:
    """Return conversations without their empty fields, and with long labels cut."""
    return [_prune(conversation.to_json()) for conversation in found]


def error(found: MemcastleError) -> dict[str, Any]:
    """Return an error with its texts cut short, since a message may repeat what it was given."""
    return {key: shorten(text, limits.MESSAGE_CHARS) for key, text in found.to_json().items()}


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


def _prune(value: Any) -> Any:
    """Return a JSON value without its null and empty fields, and with every text cut to the length of a label."""
    if isinstance(value, dict):
        return {key: _prune(item) for key, item in value.items() if item not in (None, [], {})}
    if isinstance(value, list):
        return [_prune(item) for item in value]
    if isinstance(value, str):
        return shorten(value, _LABEL_CHARS)
    return value
