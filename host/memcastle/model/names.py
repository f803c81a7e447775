"""What wings, rooms and drawers may be called."""

import re

from memcastle.model import limits
from memcastle.model.deferred import pattern
from memcastle.model.errors import InvalidInput

_UUID = pattern(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_UNPRINTABLE = pattern("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def is_uuid(text: str) -> bool:
    """Return whether a text has the form of an id, in either letter case."""
    return _UUID.fullmatch(text) is not None


def name_problem(name: str, level: str) -> str | None:
    """Return why a name is not valid, or `None` if it is. `level` is `wing`, `room`, `drawer` or `agent`."""
    max_chars = limits.DRAWER_NAME_CHARS if level == "drawer" else limits.NAME_CHARS
    if not name:
        return "is empty"
    if len(name) > max_chars:
        return f"is longer than {max_chars} characters"
    if name != name.strip():
        return "starts or ends with a space"
    if _without_controls(name) != name:
        return "has a control character"
    if level == "agent":
        return None
    if is_uuid(name):
        return "looks like an id"
    if level != "drawer":
        return "has a `/`" if "/" in name else None
    return "has an empty, `.` or `..` part" if {"", ".", ".."} & set(name.split("/")) else None


def check_name(name: str, level: str) -> str:
    """Return the name, or raise `InvalidInput` if it has a `name_problem`."""
    problem = name_problem(name, level)
    if problem:
        raise InvalidInput(
            "palace::path_invalid",
            f"the {level} name {name[: limits.NAME_CHARS]!r} {problem}",
            f"Choose another name for the {level}.",
        )
    return name


def name_from(text: str, fallback: str) -> str:
    """Return the valid wing or room name that is nearest to some text, such as a folder's name."""
    name = _without_controls(text).replace("/", "-")[: limits.NAME_CHARS].strip()
    if is_uuid(name):
        return f"project-{name}"
    return name or fallback


def _without_controls(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)  # The pattern is slow to compile.


def fits_a_key(text: str) -> bool:
    """Return whether a text is short enough to be a key in every backend's indexes."""
    return len(text.encode(errors="replace")) <= limits.KEY_BYTES


def project_named(text: str) -> str:
    """Return the project that a path or an `owner/repo` names, which is its last part."""
    return text.rstrip("/").rpartition("/")[2]
