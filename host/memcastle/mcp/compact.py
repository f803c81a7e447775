"""Answers that fit an agent's context: bounded, and saying how to get the rest."""

import json
import re
from collections.abc import Sequence
from itertools import accumulate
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

_LEFT_OUT = ("room", "content_hash", "created_at", "updated_at", "highlights")
_ORIGIN = ("source", "document", "chunk", "title", "occurred_at")
_LABEL_CHARS, _METADATA_CHARS = 300, 500
_LEAD_CHARS = 200
_TAG_COST = 5  # Its quotes, its comma and its line.


def at_most(limit: int, default: int) -> int:
    return min(limit or default, limits.AGENT_RESULTS)


def drawers(found: Sequence[Drawer | Hit]) -> list[dict[str, Any]]:
    """Short texts stay whole, and the long ones share what is left."""
    lengths = sorted(len(_drawer_of(each).content) for each in found)
    room = share = limits.AGENT_TEXT_CHARS
    for taken, length in enumerate(lengths):
        if length > (share := room // (len(lengths) - taken)):
            break
        room -= length
    return [part(each, _start(each, share), share) for each in found]


def part(found: Drawer | Hit, start: int, chars: int) -> dict[str, Any]:
    text, whole = _drawer_of(found).content, found.to_json()
    source = whole["source"]
    if origin := source["origin"]:
        metadata = origin["metadata"] if len(json.dumps(origin["metadata"])) <= _METADATA_CHARS else None
        source["origin"] = {key: origin[key] for key in _ORIGIN} | {"metadata": metadata}
    ends = accumulate(len(tag) + _TAG_COST for tag in whole["tags"])
    whole["tags"] = [tag for tag, end in zip(whole["tags"], ends, strict=True) if end <= _LABEL_CHARS]
    whole |= {"copies": whole.get("copies", [])[:1], "copy_count": whole.get("copy_count") or None}
    shown: dict[str, Any] = _lean({key: whole[key] for key in whole if key not in (*_LEFT_OUT, "content", "snippet")})
    shown["content"] = text[start : start + chars]
    if shown["content"] != text:
        end = start + chars if start + chars < len(text) else None
        shown["truncated"] = {"chars": len(text), "offset": start, "next_offset": end}
    return shown


def job(found: Job, *, brief: bool = False) -> dict[str, Any]:
    whole = found.to_json()
    if result := whole["result"]:
        figures = {key: value for key, value in result.items() if not isinstance(value, list | dict)}
        whole["result"] = figures if brief else figures | _lists_of(result)
    shown: dict[str, Any] = _lean(whole)
    return shown


def _lists_of(result: dict[str, Any]) -> dict[str, Any]:
    lists = {key: result.get(key) for key in ("warnings", "findings")}
    lists["skips"] = [{"reason": each["reason"], "count": each["count"]} for each in result.get("skips", [])[:10]]
    if isinstance(saved := result.get("drawers"), list):  # A checkpoint's ids; other jobs have a number there.
        lists["drawers"] = saved[: limits.AGENT_RESULTS]
    return lists


def graph(found: Graph) -> dict[str, Any]:
    nodes = [
        {
            "id": each.id,
            "label": each.label,
            "uri": each.source.uri,
            "preview": each.preview(),
            "valid_to": to_json(each.valid_to),
        }
        for each in found.nodes
    ]
    edges = found.edges[: 2 * limits.AGENT_RESULTS]
    truncated = found.truncated or edges != found.edges
    return {"nodes": _lean(nodes), "edges": _lean(to_json(edges)), "truncated": truncated}


def conversations(found: Sequence[Conversation]) -> list[dict[str, Any]]:
    return [_lean(each.to_json()) for each in found]


def error(found: MemcastleError) -> dict[str, Any]:
    """A message may repeat what it was given."""
    return {key: shorten(text, limits.MESSAGE_CHARS) for key, text in found.to_json().items()}


def _drawer_of(found: Drawer | Hit) -> Drawer:
    return found.drawer if isinstance(found, Hit) else found


def _start(found: Drawer | Hit, chars: int) -> int:
    """A hit that must be cut shows the part that matched."""
    if not isinstance(found, Hit) or len(text := found.drawer.content) <= chars:
        return 0
    words = [re.escape(each) for each in found.snippet.strip("… ").split()]
    at = match.start() if (match := re.search(r"\s+".join(words), text)) else 0
    return max(0, min(at - min(_LEAD_CHARS, chars // 4), len(text) - chars))


def _lean(value: Any) -> Any:
    """Without what says nothing, and with no label of unbounded length."""
    if isinstance(value, dict):
        return {key: _lean(item) for key, item in value.items() if item not in (None, [], {})}
    if isinstance(value, list):
        return [*map(_lean, value)]
    return shorten(value, _LABEL_CHARS) if isinstance(value, str) else value
