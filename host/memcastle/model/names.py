"""What wings, rooms and drawers may be called."""

import re

from memcastle.model import limits
from memcastle.model.errors import InvalidInput

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def is_uuid(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


def name_problem(name: str, level: str) -> str | None:
    """Why this cannot name a `wing`, a `room`, a `drawer` or an `agent`, if it cannot."""
    max_chars = limits.DRAWER_NAME_CHARS if level == "drawer" else limits.NAME_CHARS
    if not name:
        return "is empty"
    if len(name) > max_chars:
        return f"is longer than {max_chars} characters"
    if name != name.strip():
        return "starts or ends with a space"
    if _UNPRINTABLE.search(name):
        return "has a control character"
    if level == "agent":
        return None
    if is_uuid(name):
        return "looks like an id"
    if level != "drawer":
        return "has a `/`" if "/" in name else None
    return "has an empty, `.` or `..` part" if {"", ".", ".."} & set(name.split("/")) else None


def check_name(name: str, level: str) -> str:
    if fault := name_problem(name, level):
        raise InvalidInput(
            "palace::path_invalid",
            f"the {level} name {name[: limits.NAME_CHARS]!r} {fault}",
            f"Choose another name for the {level}.",
        )
    return name


def name_from(text: str, fallback: str) -> str:
    """The valid wing or room name that is nearest to some text, such as a folder's name."""
    name = _UNPRINTABLE.sub("", text).replace("/", "-")[: limits.NAME_CHARS].strip()
    return f"project-{name}" if is_uuid(name) else name or fallback


def fits_a_key(text: str) -> bool:
    return len(text.encode(errors="replace")) <= limits.KEY_BYTES


def project_named(text: str) -> str:
    """`owner/repo`, like a path, names the project of its last part."""
    return text.rstrip("/").rpartition("/")[2]
