"""Load a chat of VS Code from either of its files: one JSON object, or a log of changes to such an object.

Most of a file is the context that was sent to the model. That is dropped as it is read, so that memory stays small.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from memcastle_sdk import jsonstreams
from memcastle_sdk.conversations import joined, tool_output
from memcastle_sdk.jsonstreams import Bad, Lines, Place, object_of, objects_of, text_of
from memcastle_sdk.sessions import SessionFile
from memcastle_sdk.transcripts import Record

# The kinds of entry in a log.
_WHOLE_STATE = 0
_SET = 1
_APPEND = 2
_DELETE = 3

_LOG = re.compile(r'\s*\{\s*(?:"kind"\s*:[^,{]{1,10},\s*)?"v"\s*:\s*\{')
_CHAT_KEY = re.compile(r'"(?:responderUsername|requesterUsername|initialLocation|requestId|creationDate)"\s*:')
_REQUESTS = re.compile(r'"requests"\s*:\s*\[')
_CHAT_KEYS = ("sessionId", "creationDate", "customTitle", "computedTitle", "requests")
_REQUEST_KEYS = ("requestId", "timestamp", "message", "response", "shouldBeRemovedOnSend", "isHidden")
_BULKY_KEYS = ("edits", "parts", "resultDetails", "terminalCommandOutput")


def is_chat(file: SessionFile) -> bool:
    """Return whether a file holds a chat, in either form."""
    head = file.head
    if _LOG.match(head):
        return True
    # A draft with an image in it can push the requests out of the head.
    has_chat_keys = len(set(_CHAT_KEY.findall(head))) + bool(_REQUESTS.search(head))
    return head.lstrip().startswith("{") and has_chat_keys >= 2


def load(file: SessionFile) -> Record:
    """Return the chat as it now stands, with only the keys that are of use."""
    chat: Record = {"requests": []}
    # A log's first line is a whole chat under `v`, and may be of any size.
    for key, value in jsonstreams.fields(file.path, ["requests"], entered=["v"]):
        if isinstance(value, Bad):
            file.damaged(value.reason)
        if key == "requests":
            chat[key].append(_slim_request(value))  # Even a bad one keeps its place, since changes go by position.
        elif key in _CHAT_KEYS:
            chat[key] = value
    if _LOG.match(file.head):
        _replay(chat, file)
    return chat


def _replay(chat: Record, file: SessionFile) -> None:
    for entry in _changes(file.path):
        if isinstance(entry, Bad):
            file.damaged(entry.reason)
            continue
        try:
            _apply(entry, chat)
        except (AttributeError, LookupError, TypeError, ValueError):
            file.damaged("malformed record")


def _changes(path: str) -> Iterator[Any]:
    """Yield the entries of a log after its first, and a `Bad` for what cannot be read."""
    has_later_lines = False
    for _, entry in jsonstreams.records(Lines(path, Place(lines=1))):
        has_later_lines = True
        yield entry
    if has_later_lines:
        return
    _, _, has_line_feed = next(iter(Lines(path)))
    if not has_line_feed:  # Its lines may end in carriage returns alone.
        yield from islice(jsonstreams.values(path), 1, None)


def _apply(entry: Record, chat: Record) -> None:
    """Make one change to a chat, unless it is to something that was dropped."""
    kind = entry["kind"]
    if kind == _WHOLE_STATE:
        state = {key: _slim([key], value) for key, value in entry["v"].items() if key in _CHAT_KEYS}
        chat.clear()
        chat.update(state)
        return
    path = entry["k"]
    if not _is_kept(path):
        return
    holder: Any = chat
    for step in path[:-1]:
        holder = holder[step]
    key = path[-1]
    if kind == _SET:
        holder[key] = _slim(path, entry.get("v"))
    elif kind == _DELETE:
        holder[key] = None
    elif kind == _APPEND:
        items = holder.get(key) or []
        added = _slim(path, entry.get("v") or [])
        holder[key] = items[: entry.get("i")] + added
    else:
        raise ValueError("unknown kind of entry")


def _is_kept(path: list[Any]) -> bool:
    """Return whether a path, such as `requests, 0, response`, leads to something that was not dropped."""
    if path[0] not in _CHAT_KEYS or any(step in _BULKY_KEYS for step in path):
        return False
    return len(path) < 3 or path[2] in _REQUEST_KEYS


def _slim(path: list[Any], value: Any) -> Any:
    """Return the value that belongs at a path, without what is of no use."""
    match path:
        case ["requests"] if isinstance(value, list):
            return [_slim_request(request) for request in value]
        case ["requests", _]:
            return _slim_request(value)
        case ["requests", _, "response"] if isinstance(value, list):
            return [_slim_part(part) for part in value]
        case ["requests", _, "message" | "response", *_]:
            return _slim_part(value)
    return value


def _slim_request(request: Any) -> Record:
    kept = {key: value for key, value in object_of(request).items() if key in _REQUEST_KEYS}
    return {key: _slim(["requests", 0, key], value) for key, value in kept.items()}


def _slim_part(part: Any) -> Any:
    """Return a part of a response without its edits, and with only the start of a tool's output, under `output`."""
    if not isinstance(part, dict):
        return part
    if part.get("kind") == "thinking":
        return {"kind": "thinking"}
    slim = {key: value for key, value in part.items() if key not in _BULKY_KEYS}
    if part.get("kind") == "toolInvocationSerialized":
        details = object_of(part.get("resultDetails"))
        terminal = object_of(part.get("toolSpecificData"))
        printed = [text_of(object_of(terminal.pop("terminalCommandOutput", None)).get("text"))]
        printed += [text_of(output.get("value")) for output in objects_of(details.get("output"))]
        slim["output"] = tool_output(joined(printed)).text
        slim["isError"] = details.get("isError")
    return slim
