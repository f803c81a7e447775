"""Turn Slack's ids and markup into text as a person would read it."""

import re
from typing import Any

from memcastle_sdk.conversations import joined
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of

_REFERENCE = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")
# An export's links to files carry an access token.
_FILE_TOKEN = re.compile(r"[?&](?:amp;)?t=xox[\w.-]+")


class Names:
    """The names of an export's people and channels, by id."""

    def __init__(self) -> None:
        self._names = {"USLACKBOT": "Slackbot"}
        self._folders: dict[str, tuple[str, str]] = {}

    def add_person(self, person: dict[str, Any]) -> None:
        """Learn the name of an entry in the list of users."""
        self._names[text_of(person.get("id"))] = _name_in(object_of(person.get("profile"))) or _name_in(person)

    def add_channel(self, channel: dict[str, Any]) -> None:
        """Learn the name and the folder of a channel. Add the people first.

        A direct conversation has no name, so it is called after its members, and its folder by its id.
        """
        id = text_of(channel.get("id"))
        own_name = text_of(channel.get("name"))
        members = channel.get("members")
        people = sorted(self.of(str(member)) for member in members) if isinstance(members, list) else []
        name = own_name or ", ".join(people) or id
        self._names[id] = name
        self._folders[own_name or id] = (id or name, name)

    def channel_in(self, folder: str) -> tuple[str, str]:
        """Return the id and the name of the channel in a folder. If it is not listed, both are the folder's name."""
        return self._folders.get(folder, (folder, folder))

    def of(self, id: str) -> str:
        """Return the name of a person or a channel, or the id if it has none."""
        return self._names.get(id) or id

    def author(self, message: dict[str, Any]) -> str:
        """Return the best name that there is for whoever wrote a message."""
        id = text_of(message.get("user"))
        inline = _name_in(object_of(message.get("user_profile") or message.get("bot_profile")))
        return (
            self._names.get(id)
            or inline
            or text_of(message.get("username"))
            or id
            or text_of(message.get("bot_id"))
            or "unknown"
        )


def _name_in(profile: dict[str, Any]) -> str:
    return text_of(profile.get("real_name") or profile.get("display_name") or profile.get("name"))


def render(message: dict[str, Any], names: Names) -> str:
    """Return a message as plain text, with its attachments and the names of its files."""
    text = text_of(message.get("text")) or joined(_texts_in_blocks(message.get("blocks")))
    parts = [text]
    for attachment in objects_of(message.get("attachments")):
        # A link's preview is not the author's words. A bot, though, speaks through attachments.
        is_preview = "from_url" in attachment or "original_url" in attachment
        if not (text and is_preview):
            parts.append(_attachment_text(attachment))
    for file in objects_of(message.get("files") or [message.get("file")]):
        file_name = text_of(file.get("title") or file.get("name"))
        if file_name:
            parts.append(f"[file: {file_name}]")

    def resolve(reference: re.Match[str]) -> str:
        """Spell out `<@person>`, `<#channel>`, `<!here>` or `<url>`, each of which may have a `|label`."""
        sign, target, label = reference.groups()
        if not sign:
            return f"{label} ({target})" if label and label not in target else target
        name = names.of(target)
        if name == target:
            name = label or target
        return sign.replace("!", "@") + name.lstrip("@")

    marked_up = _FILE_TOKEN.sub("", joined(parts))
    plain = _REFERENCE.sub(resolve, marked_up)
    return plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _attachment_text(attachment: dict[str, Any]) -> str:
    lines = [text_of(attachment.get(key)) for key in ("pretext", "title", "text")]
    lines += [f"{field.get('title')}: {field.get('value')}" for field in objects_of(attachment.get("fields"))]
    return joined(lines) or text_of(attachment.get("fallback"))


def _texts_in_blocks(value: Any) -> list[str]:
    """Return every `text` in a message's blocks, at any depth."""
    if isinstance(value, list):
        return [text for block in value for text in _texts_in_blocks(block)]
    block = object_of(value)
    if isinstance(block.get("text"), str):
        return [block["text"]]
    texts = []
    for child in block.values():
        if isinstance(child, list | dict):
            texts += _texts_in_blocks(child)
    return texts
