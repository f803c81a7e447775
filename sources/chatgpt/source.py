"""Mine a ChatGPT export.

A conversation is a tree of messages, since an edit starts a new branch. Only the live branch is filed.
"""

import re
from collections import Counter
from collections.abc import Generator, Iterator
from typing import Any

import deliverables
from markup import plain_text

from memcastle_sdk import (
    Document,
    Filtered,
    Identity,
    InvalidInput,
    Item,
    Raw,
    Request,
    Run,
    Skip,
    Source,
    Thread,
    Unchanged,
    conversations,
    filed,
    places,
)
from memcastle_sdk.conversations import Turn, conversation, instant, joined
from memcastle_sdk.jsonstreams import Bad, object_of, objects_of, text_of, values

_Nodes = dict[str, dict[str, Any]]  # Nodes of a conversation's tree, by key.

_OTHER_FILES = re.compile(
    r"(^|/)(user|user_settings|shared_conversations|message_feedback|model_comparisons|export_manifest)\.json$"
)
_MAX_STRAY_VALUES = 100  # A file that starts with more values than this that are not conversations is no export.
_SPOKEN = ("text", "multimodal_text", "code")
_NOISE = set(
    """user_editable_context model_editable_context tether_browsing_display
    tether_quote thoughts reasoning_recap execution_output system_error""".split()
)


class ChatGpt(Source):
    """Files each conversation as a document."""

    def identify(self, request: Request) -> Identity:
        return places.identify(request, "chatgpt", "conversations")

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(_read_export(run.request))

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)


def _read_export(request: Request) -> Iterator[Item]:
    since = instant(request.options.get("since")) or ""
    all_parts = yield from places.json_parts(request)
    parts = [part for part in all_parts if not _OTHER_FILES.search(part.name)]
    found_export = False
    for item in places.each_changed(request, parts, lambda part: _read_part(request, part, since)):
        found_export = found_export or _comes_from_export(item)
        yield item
    if not found_export and not any(part.name.endswith("conversations.json") for part in parts):
        raise InvalidInput(
            f"{request.locator} holds no ChatGPT conversations",
            "Name the export's ZIP file, its folder or its conversations.json.",
        )


def _comes_from_export(item: Item) -> bool:
    if isinstance(item, Skip):
        return item.reason != "not a ChatGPT export"
    return isinstance(item, Raw | Filtered | Unchanged)


def _read_part(request: Request, part: places.Part, since: str) -> Iterator[Item]:
    is_export = False
    skip_reasons = []
    for value in values(part.path, part.member, "conversations"):
        if isinstance(value, dict) and "mapping" in value:
            is_export = True
            yield from _conversation(value, part.name, since)
            continue
        if isinstance(value, Bad):
            skip_reasons.append(value.reason)
            if value.reason != "not JSON":
                is_export = True  # Damaged JSON may well be an export, so the user is told of the damage.
        else:
            skip_reasons.append("not a conversation")
        if not is_export and len(skip_reasons) > _MAX_STRAY_VALUES:
            break
    if skip_reasons and not is_export:
        yield places.wrong_kind(request, part.name, "a ChatGPT export")
        return
    for reason, count in Counter(skip_reasons).items():
        yield Skip(part.name, reason, count=count)


def _conversation(value: dict[str, Any], file: str, since: str) -> Iterator[Item]:
    """Yield one conversation's document, after skips for whatever in it cannot be read."""
    nodes = _live_branch(object_of(value["mapping"]), value.get("current_node"))
    id = text_of(value.get("conversation_id") or value.get("id"))
    if not id:
        id = next((key for key, node in nodes.items() if node.get("message")), "")
    uri = f"https://chatgpt.com/c/{id}"
    first_node: dict[str, Any] = next(iter(nodes.values()), {})
    first_parent = text_of(first_node.get("parent"))
    if first_parent and first_parent not in nodes:
        yield Skip(uri, "start of a conversation is missing")
    turns = yield from _turns(nodes, file)
    if not turns:
        yield Skip(uri, "nothing was said")
        return
    metadata = {"conversation_id": id, "model": text_of(value.get("default_model_slug"))}
    title = text_of(value.get("title")) or None
    raw = conversation(id, turns, title=title, uri=uri, tags=["chatgpt"], metadata=metadata, thread=Thread(id, title))
    # The conversation's own times come before those of its turns.
    created = instant(value.get("create_time")) or raw.metadata["occurred_at"]
    updated = instant(value.get("update_time")) or instant(raw.updated_at)
    raw.metadata = {**raw.metadata, "occurred_at": created}
    raw.updated_at = updated
    yield Filtered() if updated and updated < since else raw


def _turns(nodes: _Nodes, file: str) -> Generator[Item, None, list[Turn]]:
    """Return the turns that have text, and yield a skip for each message that cannot be read."""
    turns = []
    reports = set()
    for key, node in nodes.items():
        message = object_of(node.get("message"))
        time = instant(message.get("create_time"))
        content = object_of(message.get("content"))
        kind = text_of(content.get("content_type")) or "text"
        if deliverables.is_canvas_call(message):
            turns.append(Turn(key, "assistant", plain_text(deliverables.canvas_text(_text(content))), time))
        elif _is_visible(message) and kind in _SPOKEN:
            turns.append(Turn(key, message["author"]["role"], plain_text(_text(content)), time))
        elif _is_visible(message) and kind not in _NOISE:
            yield Skip(file, f"unknown record type {kind[:40]}")

        try:
            report = _text(object_of(deliverables.report_in(message).get("content")))
        except ValueError:
            yield Skip(file, "malformed report")
            continue
        if report not in reports:  # Later messages may repeat the widget's state.
            reports.add(report)
            turns.append(Turn(key, "assistant", plain_text(report), time))
    return [turn for turn in turns if turn.text]


def _live_branch(mapping: dict[str, Any], current: Any) -> _Nodes:
    """Return the nodes from the root to the current node or, if that is missing, to the newest leaf."""
    nodes = {key: node for key, node in mapping.items() if isinstance(node, dict)}
    key = text_of(current)
    if key not in nodes:
        key = _newest_leaf(nodes)
    branch = []
    while key in nodes:
        node = nodes.pop(key)  # Each node is taken out as it is met, so a cycle ends too.
        branch.append((key, node))
        key = text_of(node.get("parent"))
    return dict(reversed(branch))


def _newest_leaf(nodes: _Nodes) -> str:
    """Return the key of the newest node without children. Of equally new ones, it is the last."""

    def created(key: str) -> str:
        message = object_of(nodes[key].get("message"))
        return instant(message.get("create_time")) or ""

    parents = {text_of(node.get("parent")) for node in nodes.values()}
    leaves = [key for key in nodes if key not in parents] or list(nodes)
    return max(reversed(leaves), key=created, default="")


def _is_visible(message: dict[str, Any]) -> bool:
    """Return whether the user saw this message as part of the conversation."""
    return (
        object_of(message.get("author")).get("role") in ("user", "assistant")
        and message.get("recipient") in ("all", None)
        and not object_of(message.get("metadata")).get("is_visually_hidden_from_conversation")
    )


def _text(content: dict[str, Any]) -> str:
    """Return what was typed or spoken in a message, with its markup."""
    parts = content.get("parts")
    typed = [part for part in parts if isinstance(part, str)] if isinstance(parts, list) else []
    voiced = [
        text_of(part.get("text")) for part in objects_of(parts) if part.get("content_type") == "audio_transcription"
    ]
    return joined([*typed, *voiced, text_of(content.get("text"))])
