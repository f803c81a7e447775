"""Turn a Slack message's markup, blocks and attachments into text as a person would read it."""

import re
from typing import Any, NamedTuple

from blocks import block_texts
from names import Names

from memcastle_sdk.conversations import joined
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of

_REFERENCE = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")
# An export's links to files carry an access token.
_FILE_TOKEN = re.compile(r"[?&](?:amp;)?t=xox[\w.-]+")
_MENTION = re.compile(r"<[@#!][^<>]*>")
# What `text` and blocks may spell differently: emoji, escapes and formatting.
_NOT_COMPARED = re.compile(r":[\w+'-]+:|&(?:amp|lt|gt);|[\W_]")
_PREVIEW_KEYS = ("from_url", "original_url", "app_unfurl_url")
_NO_PREVIEW = "[no preview available]"


class Passage(NamedTuple):
    """What one person said in a message."""

    speaker: str
    text: str


def passages(message: dict[str, Any], names: Names) -> list[Passage]:
    """Return the author's own words, and then each message that they forwarded. None is without text."""
    author = names.author(message)
    text = _fullest(text_of(message.get("text")), message.get("blocks"))
    own_parts = [text]
    forwards = []
    for attachment in objects_of(message.get("attachments")):
        # A link's preview is not the author's words. A bot, though, speaks through attachments.
        is_preview = any(key in attachment for key in _PREVIEW_KEYS)
        if attachment.get("is_share") or attachment.get("is_msg_unfurl"):
            speaker = f"{names.author_of_forward(attachment)} (forwarded by {author})"
            forwards.append(Passage(speaker, _forwarded_text(attachment)))
        elif not (text and is_preview):
            own_parts += [text_of(attachment.get("author_name")), _attachment_text(attachment)]
    own = Passage(author, joined(own_parts + _file_names(message)))
    return [Passage(speaker, _plain_text(marked_up, names)) for speaker, marked_up in [own, *forwards] if marked_up]


def _fullest(text: str, blocks: Any) -> str:
    """Return all that a text and its blocks say, once.

    A person's blocks repeat the text. An app's text is often only a notification, and its blocks say the rest.
    """
    all_blocks = block_texts(blocks)
    if not all_blocks or not text.strip():
        return text.strip() or joined(all_blocks)
    said = _comparable(text)
    # Line by line, since `text` numbers the items of a list, and the blocks do not.
    new_blocks = [block for block in all_blocks if any(_comparable(line) not in said for line in block.split("\n"))]
    has_mentions = _MENTION.search(text) is not None  # Those are not compared, so the blocks may lack them.
    if new_blocks and not has_mentions and said in _comparable("\n".join(all_blocks)):
        return joined(all_blocks)
    return joined([text, *new_blocks])


def _comparable(marked_up: str) -> str:
    """Return only the letters and digits of a text, without its mentions."""
    spelled_out = _REFERENCE.sub(_link_text, _MENTION.sub("", marked_up))
    return _NOT_COMPARED.sub("", spelled_out).casefold()


def _link_text(reference: re.Match[str]) -> str:
    """Spell out `<url>` or `<url|label>`. An app may leave other angle brackets unescaped, and those stay."""
    _, address, label = reference.groups()
    if not label and ":" not in address:
        return reference[0]
    return f"{label} ({address})" if label and label not in address else address


def _attachment_text(attachment: dict[str, Any], more_blocks: Any = None) -> str:
    """Return what an attachment shows, or else its fallback."""
    lines = [text_of(attachment.get(key)) for key in ("pretext", "title", "text")]
    for field in objects_of(attachment.get("fields")):
        label_and_value = [str(field[key]) for key in ("title", "value") if field.get(key) not in (None, "")]
        lines.append(": ".join(label_and_value))
    blocks = objects_of(attachment.get("blocks")) + objects_of(more_blocks)
    fallback = text_of(attachment.get("fallback")).replace(_NO_PREVIEW, "")
    return _fullest(joined(lines), blocks) or fallback


def _forwarded_text(attachment: dict[str, Any]) -> str:
    """Return the text of a forwarded message, with its own attachments and the names of its files."""
    blocks = []
    for entry in objects_of(attachment.get("message_blocks")):
        blocks += objects_of(object_of(entry.get("message")).get("blocks"))
    parts = [_attachment_text(attachment, blocks)]
    parts += map(_attachment_text, objects_of(attachment.get("attachments")))
    return joined(parts + _file_names(attachment))


def _file_names(message: dict[str, Any]) -> list[str]:
    files = objects_of(message.get("files") or [message.get("file")])
    file_names = [text_of(file.get("title") or file.get("name")) for file in files]
    return [f"[file: {name}]" for name in file_names if name]


def _plain_text(marked_up: str, names: Names) -> str:
    """Return a text with names in place of ids, and without Slack's escapes."""

    def resolve(reference: re.Match[str]) -> str:
        """Spell out `<@person>`, `<#channel>`, `<!here>` or `<url>`, each of which may have a `|label`."""
        sign, target, label = reference.groups()
        if not sign:
            return _link_text(reference)
        name = names.of(target)
        if name == target:
            name = label or target
        return sign.replace("!", "@") + name.lstrip("@")

    plain = _REFERENCE.sub(resolve, _FILE_TOKEN.sub("", marked_up))
    return plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
