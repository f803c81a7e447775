"""Mine the sessions of Gemini CLI: logs in JSON Lines, and the single JSON objects of its older versions."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from messages import folder_in, turns_of
from replay import Record, Replay

from memcastle_sdk.conversations import instant
from memcastle_sdk.jsonstreams import loads, object_of, objects_of, text_of
from memcastle_sdk.sessions import History, SessionFile, SessionSource

_TYPES = ("user", "gemini", "info", "error", "warning")
_SUBAGENTS_ROLES = {"user": "agent", "assistant": "subagent"}
_SIGNS = re.compile(r'"projectHash"\s*:|"type"\s*:\s*"gemini"')
_BELOW_GEMINIS_FOLDER = re.compile(r"/(?:tmp/[^/]+/(?:chats|\.project_root)|projects\.json)$")


class Gemini(SessionSource):
    """Files each exchange of a Gemini CLI session as a document."""

    name = "gemini"
    kind = "a Gemini CLI session"
    sidecars = ("node_modules/", "tool-outputs/", "logs.json", "checkpoint-*.json", "settings.json")
    place_suffix = _BELOW_GEMINIS_FOLDER

    def is_candidate(self, path: str) -> bool:
        return path.lower().endswith((".json", ".jsonl", ".gz", ".zst")) and not path.endswith("/projects.json")

    def companions(self, path: str) -> Sequence[str]:
        project = _way_to_project(path)
        return [f"{project}/.project_root"] if project else []

    def recognises(self, file: SessionFile) -> bool:
        return file.head.lstrip().startswith("{") and _SIGNS.search(file.head) is not None

    def read(self, file: SessionFile) -> Iterator[History]:
        log = _Log(file)
        for record in file.records() if _is_json_lines(file) else _as_records(file):
            log.read(record)
        yield log.history()


class _Log:
    """Reads the records of one file."""

    def __init__(self, file: SessionFile) -> None:
        self._file = file
        self._header: dict[str, Any] = {}
        self._folder = ""
        self._replay = Replay(lambda record: turns_of(record, file.wanted.tools))

    def read(self, record: Record) -> None:
        """Apply one record."""
        if "$rewindTo" in record:
            self._replay.rewind(text_of(record["$rewindTo"]))
        elif "$patch" in record:  # Its other fields only shorten or reorder what the model is sent.
            ids = object_of(record["$patch"]).get("removeIds")
            if isinstance(ids, list):
                self._replay.remove([text_of(id) for id in ids])
        elif "$set" in record:
            self._set(object_of(record["$set"]))
        elif record.get("type") in _TYPES:
            self._folder = self._folder or folder_in(record)
            self._replay.add(record)
        elif "sessionId" in record or "projectHash" in record:
            self._set(record)
        else:
            self._file.unknown(record.get("type"), record)

    def history(self) -> History:
        """Return the session."""
        file = self._file
        id = text_of(self._header.get("sessionId")) or file.stem
        history = History(
            id=id,
            turns=self._replay.turns(),
            folder=_recorded_folder(file) or self._folder,
            title=text_of(self._header.get("summary")).strip() or None,
            updated_at=instant(self._header.get("lastUpdated")),
        )
        return self._as_subagents(history) if self._header.get("kind") == "subagent" else history

    def _as_subagents(self, history: History) -> History:
        """Return a subagent's session as a part of its parent's, which has given its id to the file's folder."""
        path = self._file.path
        directories = self._header.get("directories")
        first_directory = text_of(directories[0]) if isinstance(directories, list) and directories else ""
        return History(
            id=posixpath.basename(posixpath.dirname(path)) if _way_to_project(path) == "../.." else history.id,
            turns=[
                replace(turn, key=f"{history.id}/{turn.key}", role=_SUBAGENTS_ROLES.get(turn.role, turn.role))
                for turn in history.turns
            ],
            folder=history.folder or first_directory,
            updated_at=history.updated_at,
            facts={"agent_id": history.id},
        )

    def _set(self, fields: Record) -> None:
        self._header |= {key: value for key, value in fields.items() if key != "messages"}
        messages = objects_of(fields.get("messages"))
        if messages:
            self._folder = self._folder or folder_in(messages[0])
            self._replay.replace_all(messages)


def _is_json_lines(file: SessionFile) -> bool:
    """Return whether a file is a log. In the older format, a line is seldom a whole object, and never a message."""
    for line in file.head.replace("\r", "\n").split("\n"):
        try:
            if line.startswith("{") and "messages" not in loads(line):
                return True
        except ValueError:
            continue
    return False


def _as_records(file: SessionFile) -> Iterator[Record]:
    """Yield the parts of a session in the older format, as a log would have them."""
    for key, value in file.fields("messages"):
        if key != "messages":
            yield {"$set": {key: value}}
        elif isinstance(value, dict):
            yield value
        else:
            file.damaged("malformed record")


def _way_to_project(path: str) -> str | None:
    """Return the path from a session's folder to its project's, if it lies where Gemini CLI put it."""
    *_, grandparent, parent, _ = ["", *path.split("/")]
    if parent == "chats":
        return ".."
    return "../.." if grandparent == "chats" else None


def _recorded_folder(file: SessionFile) -> str:
    """Return the working directory that Gemini CLI has noted for a session's project, or the empty string."""
    project = _way_to_project(file.path)
    if project is None:
        return ""
    root = file.text_beside(f"{project}/.project_root").strip()
    if root:
        return root
    name = posixpath.basename(posixpath.normpath(f"{file.path}/../{project}"))
    names = object_of(object_of(file.json_beside(f"{project}/../../projects.json")).get("projects"))
    for folder, short_name in names.items():
        if name in (short_name, sha256(folder.encode(errors="replace")).hexdigest()):  # It once went by a hash.
            return folder
    return ""
