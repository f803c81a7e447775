"""Slack's ids and markup, as a person would read them."""

import re
from typing import Any

from memcastle_sdk.conversations import joined
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of

_REFERENCE = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")
_FILE_TOKEN = re.compile(r"[?&](?:amp;)?t=xox[\w.-]+")


class Names:
    def __init__(self) -> None:
        self._names = {"USLACKBOT": "Slackbot"}
        self._folders: dict[str, tuple[str, str]] = {}

    def add_person(self, person: dict[str, Any]) -> None:
        self._names[text_of(person.get("id"))] = _name_in(object_of(person.get("profile"))) or _name_in(person)

    def add_channel(self, channel: dict[str, Any]) -> None:
        """A direct conversation has no name, and its folder is called by its id."""
        id, members = text_of(channel.get("id")), channel.get("members")
        people = sorted(self.of(str(member)) for member in members) if isinstance(members, list) else []
        self._names[id] = name = text_of(channel.get("name")) or ", ".join(people) or id
        self._folders[text_of(channel.get("name")) or id] = (id or name, name)

    def channel_in(self, folder: str) -> tuple[str, str]:
        """Its id and its name."""
        return self._folders.get(folder, (folder, folder))

    def of(self, id: str) -> str:
        return self._names.get(id) or id

    def author(self, message: dict[str, Any]) -> str:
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
    text = text_of(message.get("text")) or joined(_in_blocks(message.get("blocks")))
    parts = [text]
    for attachment in objects_of(message.get("attachments")):
        # A link's preview is not the author's words. A bot, though, speaks through attachments.
        if not (text and ("from_url" in attachment or "original_url" in attachment)):
            fields = [f"{each.get('title')}: {each.get('value')}" for each in objects_of(attachment.get("fields"))]
            said = joined([*(text_of(attachment.get(key)) for key in ("pretext", "title", "text")), *fields])
            parts.append(said or text_of(attachment.get("fallback")))
    shared = objects_of(message.get("files") or [message.get("file")])
    parts += (f"[file: {name}]" for each in shared if (name := text_of(each.get("title") or each.get("name"))))

    def resolve(found: re.Match[str]) -> str:
        sign, target, label = found.groups()
        if sign:
            name = names.of(target) if names.of(target) != target else label or target
            return sign.replace("!", "@") + name.lstrip("@")
        return f"{label} ({target})" if label and label not in target else target

    plain = _REFERENCE.sub(resolve, _FILE_TOKEN.sub("", joined(parts)))
    return plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _in_blocks(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for each in value for text in _in_blocks(each)]
    if isinstance(text := object_of(value).get("text"), str):
        return [text]
    return [text for each in object_of(value).values() if isinstance(each, list | dict) for text in _in_blocks(each)]
