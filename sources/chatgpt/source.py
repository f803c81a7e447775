"""A ChatGPT export: each conversation's live branch."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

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
    Unchanged,
    conversations,
    filed,
    places,
)
from memcastle_sdk.conversations import Turn, conversation, instant, joined
from memcastle_sdk.jsonstreams import Bad, object_of, objects_of, text_of, values

_OTHER_FILES = re.compile(
    r"(^|/)(user|user_settings|shared_conversations|message_feedback|model_comparisons|export_manifest)\.json$"
)
_PATIENCE = 100
_SPOKEN = ("text", "multimodal_text", "code")
_NOISE = set(
    """user_editable_context model_editable_context tether_browsing_display
    tether_quote thoughts reasoning_recap execution_output system_error""".split()
)
# Citations go whole. U+E203 and U+E204 wrap real text, so only the marks do.
_CITATION = re.compile("\ue200[^\ue201]*\ue201|[\ue200-\ue206]|【[^【】]{0,200}†[^【】]{0,200}】")


class ChatGpt(Source):
    def identify(self, request: Request) -> Identity:
        return places.identify(request, "chatgpt", "conversations")

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(_export(run.request))

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)


def _export(request: Request) -> Iterator[Item]:
    since, found = instant(request.options.get("since")) or "", False

    def read(part: places.Part) -> Iterator[Item]:
        is_export, doubts = False, []
        for value in values(part.path, part.member, "conversations"):
            if isinstance(value, dict) and "mapping" in value:
                is_export = True
                yield from _conversation(value, part.name, since)
            else:
                is_export |= isinstance(value, Bad) and value.reason != "not JSON"
                doubts.append(value.reason if isinstance(value, Bad) else "not a conversation")
                if not is_export and len(doubts) > _PATIENCE:
                    break
        if doubts and not is_export:
            yield places.wrong_kind(request, part.name, "a ChatGPT export")
        else:
            yield from (Skip(part.name, reason, "", count) for reason, count in Counter(doubts).items())

    parts = [part for part in (yield from places.json_parts(request)) if not _OTHER_FILES.search(part.name)]
    for item in places.each_changed(request, parts, read):
        found |= isinstance(item, Raw | Filtered | Unchanged) or (
            isinstance(item, Skip) and item.reason != "not a ChatGPT export"
        )
        yield item
    if not found and not any(part.name.endswith("conversations.json") for part in parts):
        raise InvalidInput(
            f"{request.locator} holds no ChatGPT conversations",
            "Name the export's ZIP file, its folder or its conversations.json.",
        )


def _conversation(value: dict[str, Any], file: str, since: str) -> Iterator[Item]:
    id = text_of(value.get("conversation_id") or value.get("id"))
    updated = instant(value.get("update_time"))
    nodes = _live_branch(object_of(value["mapping"]), value.get("current_node"))
    id = id or next((key for key, node in nodes if node.get("message")), "")
    if nodes and (parent := text_of(nodes[0][1].get("parent"))) and parent not in dict(nodes):
        yield Skip(f"https://chatgpt.com/c/{id}", "start of a conversation is missing")
    turns = []
    for key, node in nodes:
        message = object_of(node.get("message"))
        content = object_of(message.get("content"))
        if not _is_said(message):
            continue
        if (kind := text_of(content.get("content_type")) or "text") in _SPOKEN:
            turns.append(Turn(key, message["author"]["role"], _text(content), instant(message.get("create_time"))))
        elif kind not in _NOISE:
            yield Skip(file, f"unknown record type {kind[:40]}")
    if not (turns := [turn for turn in turns if turn.text]):
        yield Skip(f"https://chatgpt.com/c/{id}", "nothing was said")
        return
    metadata = {"conversation_id": id, "model": text_of(value.get("default_model_slug"))}
    raw = conversation(
        id,
        turns,
        title=text_of(value.get("title")),
        uri=f"https://chatgpt.com/c/{id}",
        tags=["chatgpt"],
        metadata=metadata,
    )
    raw.metadata = {**raw.metadata, "occurred_at": instant(value.get("create_time")) or raw.metadata["occurred_at"]}
    raw.updated_at = updated = updated or instant(raw.updated_at)
    yield Filtered() if updated and updated < since else raw


def _live_branch(mapping: dict[str, Any], current: Any) -> list[tuple[str, dict[str, Any]]]:
    """From the root to the current node or, if that is missing, to the newest leaf."""
    nodes = {key: node for key, node in mapping.items() if isinstance(node, dict)}
    if (key := text_of(current)) not in nodes:
        parents = {text_of(node.get("parent")) for node in nodes.values()}
        leaves = [each for each in nodes if each not in parents] or [*nodes]
        key = max(
            reversed(leaves),
            key=lambda each: instant(object_of(nodes[each].get("message")).get("create_time")) or "",
            default="",
        )
    branch = []
    while key in nodes:  # Each node is taken out as it is met, so a cycle ends too.
        branch.append((key, node := nodes.pop(key)))
        key = text_of(node.get("parent"))
    return branch[::-1]


def _is_said(message: dict[str, Any]) -> bool:
    return (
        object_of(message.get("author")).get("role") in ("user", "assistant")
        and message.get("recipient") in ("all", None)
        and not object_of(message.get("metadata")).get("is_visually_hidden_from_conversation")
    )


def _text(content: dict[str, Any]) -> str:
    parts = content.get("parts")
    typed = [part for part in parts if isinstance(part, str)] if isinstance(parts, list) else []
    voiced = [
        text_of(part.get("text")) for part in objects_of(parts) if part.get("content_type") == "audio_transcription"
    ]
    text = joined([*typed, *voiced, text_of(content.get("text"))])
    return text if text.isascii() else _CITATION.sub("", text).strip()
