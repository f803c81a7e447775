"""Mine the tasks of Cline and of Roo Code.

Cline now keeps a session as an object with its `messages`. Its older store, which Roo Code shares, keeps a bare array
of messages in a folder that is named for the task. Both are rewritten whole.
"""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain

from messages import read_messages

from memcastle_sdk import HostError, jsonstreams
from memcastle_sdk.conversations import instant, texts_in
from memcastle_sdk.jsonstreams import object_of, text_of
from memcastle_sdk.sessions import History, SessionFile, SessionSource
from memcastle_sdk.transcripts import Record
from memcastle_sdk.values import fingerprint

_ROO_DETAILS = "history_item.json"
_CLINE_TASK_LIST = "../../state/taskHistory.json"
_BELOW_HOME = re.compile(r"/\.cline/data/.*|(?:/\.config|/Library/Application Support)?/[^/]+/User/globalStorage/.*")
# What else lies among the tasks. The first two kinds repeat them.
_NEIGHBOUR = re.compile(
    r"""(?: /ui_messages | \.compaction | /conversation_history_\d+ | /context_history | /task_metadata
    | /history_item | /taskHistory | /_index | /settings | /secrets | /globalState | /sessions\.index )\.json$""",
    re.VERBOSE,
)
_ROLE = re.compile(r'"role"\s*:\s*"(?:user|assistant)"', re.IGNORECASE)
_TASK_START = re.compile(r'\s*\[\s*(?:\]\s*\Z|\{\s*"(?:role|content|ts|id)"\s*:)')
_SESSION_KEY = re.compile(r'"(version|sessionId|agent|messages)"\s*:')
_TASK_ID = re.compile(r"\d{13}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_WORKING_FOLDER = re.compile(r"^# Current (?:Working|Workspace) Directory \((.+)\) Files", re.MULTILINE)


class Cline(SessionSource):
    """Files each exchange of a task as a document."""

    name = "cline"
    kind = "a Cline or Roo Code task"
    sidecars = ("checkpoints/",)
    place_suffix = _BELOW_HOME

    def is_candidate(self, path: str) -> bool:
        is_details = path.endswith(f"/{_folder_name(path)}.json") and "/sessions/" in path
        return path.lower().endswith(".json") and not is_details and not _NEIGHBOUR.search(path)

    def companions(self, path: str) -> Sequence[str]:
        return [_ROO_DETAILS, _details_name(path)]

    def recognises(self, file: SessionFile) -> bool:
        head = file.head
        if _TASK_START.match(head):
            return bool(_ROLE.search(head)) or file.stem == "api_conversation_history"
        keys = set(_SESSION_KEY.findall(head))
        signs = len(keys) + bool(_ROLE.search(head))
        return head.lstrip().startswith("{") and "messages" in keys and signs >= 3

    def read(self, file: SessionFile) -> Iterator[History]:
        yield _read_task(file) if _TASK_START.match(file.head) else _read_session(file)


def _read_session(file: SessionFile) -> History:
    """Return a session of the current store. A subagent's lies in the folder of its parent."""
    details = object_of(file.json_beside(_details_name(file.path)))
    header: Record = {}

    def stream_messages() -> Iterator[Record]:
        for key, value in file.fields("messages"):
            if key == "messages":
                yield object_of(value)
            else:
                header[key] = value

    messages = stream_messages()
    first = next(messages, {})  # The header comes before it.
    history = History(text_of(header.get("sessionId")) or file.stem, ())
    history.folder = text_of(details.get("cwd") or details.get("workspace_root"))
    history.updated_at = instant(header.get("updated_at"))
    is_subagent = header.get("agent") in ("subagent", "teammate")
    if is_subagent:
        history.facts["parent_id"] = text_of(details.get("session_id"))
        if history.id == history.facts["parent_id"]:
            history.id += f"/{file.stem}"
    else:
        history.title = _title(details)
    history.turns = read_messages(chain([first], messages), history, file, is_subagent=is_subagent)
    return history


def _title(details: Record) -> str | None:
    """Return the name that a session was given. Until it gets one, its title is the start of its prompt."""
    title = text_of(object_of(details.get("metadata")).get("title")).strip()
    prompt = text_of(details.get("prompt"))
    return title if prompt and title.rstrip(".…") not in prompt else None


def _read_task(file: SessionFile) -> History:
    """Return a task of the older store, or of Roo Code."""
    messages = file.items()
    first = next(messages, {})
    details = object_of(file.json_beside(_ROO_DETAILS))
    history = History(_task_id(file, first), ())
    history.folder = text_of(details.get("workspace")) or _listed_folder(file, history.id) or _stated_folder(first)
    history.facts["parent_id"] = text_of(details.get("parentTaskId"))
    # Older messages have no times, but a task's id is often the time at which it began.
    started = instant(history.id) if _TASK_ID.fullmatch(history.id) and history.id.isdigit() else None
    history.turns = read_messages(chain([first], messages), history, file, started=started)
    return history


def _task_id(file: SessionFile, first_message: Record) -> str:
    """Return the name of a task's folder or, for a file that was taken out of it, a hash of how the task starts."""
    name = _folder_name(file.path)
    is_in_tasks = _folder_name(posixpath.dirname(file.path)) == "tasks"
    if file.stem == "api_conversation_history" and (is_in_tasks or _TASK_ID.fullmatch(name)):
        return name
    return fingerprint(json.dumps([first_message.get("ts"), texts_in(first_message.get("content"))]))


def _listed_folder(file: SessionFile, task_id: str) -> str:
    """Return a task's working directory as Cline's list of tasks has it."""
    path = file.beside(_CLINE_TASK_LIST)
    return _folders_by_task(path).get(task_id, "") if path else ""


@lru_cache(maxsize=8)
def _folders_by_task(path: str) -> dict[str, str]:
    try:
        tasks = map(object_of, jsonstreams.values(path))
        return {str(task.get("id")): text_of(task.get("cwdOnTaskInitialization")) for task in tasks}
    except HostError:
        return {}


def _stated_folder(first_message: Record) -> str:
    """Return the working directory that the model was told of."""
    found = _WORKING_FOLDER.search("\n".join(texts_in(first_message.get("content"))))
    return found[1] if found else ""


def _folder_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path))


def _details_name(path: str) -> str:
    """Return the name of the file that has a session's working directory and title."""
    return f"{_folder_name(path)}.json"
