"""Write a message's Block Kit blocks in the markup that its `text` has."""

from typing import Any

from memcastle_sdk.conversations import joined
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of

_CONTROLS = ("actions", "context_actions")  # Rows of buttons and menus.
_RUNS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")  # Their elements make up one paragraph.
_MENTION_FORMS = {
    "user": ("user_id", "<@{}>"),
    "channel": ("channel_id", "<#{}>"),
    "usergroup": ("usergroup_id", "<!subteam^{}>"),
    "broadcast": ("range", "<!{}>"),
    "emoji": ("name", ":{}:"),
}


def block_texts(blocks: Any) -> list[str]:
    """Return the text of each block that has any."""
    return [text for text in map(_text, objects_of(blocks)) if text.strip()]


def _text(value: Any) -> str:
    """Return the text in a block or in any part of one. A kind that is not known gives every `text` in it."""
    if isinstance(value, list):
        return joined([_text(item) for item in value])
    block = object_of(value)
    kind = text_of(block.get("type"))
    if kind in _CONTROLS:
        return ""
    if kind in _RUNS:
        return "".join(map(_inline_text, objects_of(block.get("elements"))))
    if isinstance(block.get("rows"), list):
        rows = [objects_of(row) for row in block["rows"]]
        return joined(" | ".join(map(_text, cells)) for cells in rows)
    if isinstance(block.get("text"), str):
        return text_of(block["text"])
    if kind == "image" and "block_id" in block:  # Without an id, it is an icon inside another block.
        return _text(block.get("title")) or text_of(block.get("alt_text"))
    return _text([child for key, child in block.items() if key != "accessory"])


def _inline_text(element: dict[str, Any]) -> str:
    """Return one element of rich text: some words, a link, a mention or an emoji."""
    kind = text_of(element.get("type"))
    if kind in _MENTION_FORMS:
        key, form = _MENTION_FORMS[kind]
        return form.format(text_of(element.get(key)))
    words = _escape(text_of(element.get("text") or element.get("fallback")))
    url = _escape(text_of(element.get("url")))
    if not url:
        return words
    return f"<{url}|{words}>" if words else f"<{url}>"


def _escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
