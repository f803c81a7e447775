"""Look up the names of an export's people and channels."""

from typing import Any

from memcastle_sdk.jsonstreams import object_of, text_of


class Names:
    """The names of an export's people and channels, by id."""

    def __init__(self) -> None:
        self._names = {"USLACKBOT": "Slackbot"}
        self._folders: dict[str, tuple[str, str]] = {}

    def add_person(self, person: dict[str, Any]) -> None:
        """Learn the name of an entry in the list of users."""
        id = text_of(person.get("id"))
        if id:  # Or every message without an author would be this person's.
            self._names[id] = _name_in(object_of(person.get("profile"))) or _name_in(person)

    def add_channel(self, channel: dict[str, Any]) -> None:
        """Learn the name and the folder of a channel. Add the people first.

        A direct conversation has no name, so it is called after its members, and its folder by its id.
        """
        id = text_of(channel.get("id"))
        own_name = text_of(channel.get("name"))
        members = channel.get("members")
        people = sorted(self.of(str(member)) for member in members) if isinstance(members, list) else []
        name = own_name or ", ".join(people) or id
        if id:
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
        return (
            self._names.get(id)
            or _name_in(object_of(message.get("user_profile")))
            # A bridge from another chat posts under the name of whoever wrote there.
            or text_of(message.get("username"))
            or _name_in(object_of(message.get("bot_profile")))
            or id
            or text_of(message.get("bot_id"))
            or "unknown"
        )

    def author_of_forward(self, attachment: dict[str, Any]) -> str:
        """Return the best name that there is for whoever wrote a message that was forwarded."""
        id = text_of(attachment.get("author_id"))
        inline = text_of(attachment.get("author_name") or attachment.get("author_subname"))
        return self._names.get(id) or inline or id or "unknown"


def _name_in(profile: dict[str, Any]) -> str:
    return text_of(profile.get("real_name") or profile.get("display_name") or profile.get("name"))
