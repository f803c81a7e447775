"""Mine GitHub Copilot's sessions: the event logs of its CLI, and the chats that VS Code keeps."""

import re
from collections.abc import Iterator, Sequence

import chat_files
import chats
import events
import forks

from memcastle_sdk.sessions import History, SessionFile, SessionSource

_BELOW_HOME = re.compile(
    r"/\.copilot/session-state$|(?:/\.config|/Library/Application Support)?/[^/]+/User/(?:global|workspace)Storage/.*"
)
# What else these programs keep in the folders around their sessions. Some of it repeats them.
_NEIGHBOUR = re.compile(
    r"""/session-state/[^/]+/(?!events\.jsonl$)
    | /workspaceStorage/[^/]+/(?!chatSessions/)
    | /globalStorage/(?!emptyWindowChatSessions/)
    | /workspace\.json$""",
    re.VERBOSE,
)


class Copilot(SessionSource):
    """Files each exchange of a Copilot session as a document."""

    name = "copilot"
    kind = "a Copilot session"
    place_suffix = _BELOW_HOME

    def is_candidate(self, path: str) -> bool:
        return path.lower().endswith((".json", ".jsonl")) and not _NEIGHBOUR.search(path)

    def companions(self, path: str) -> Sequence[str]:
        return [events.DETAILS_FILE if path.endswith("/events.jsonl") else chats.WORKSPACE_FILE]

    def recognises(self, file: SessionFile) -> bool:
        return events.is_event_log(file) or chat_files.is_chat(file)

    def read(self, file: SessionFile) -> Iterator[History]:
        if events.is_event_log(file):
            yield events.read_session(file)
        else:
            chat = chat_files.load(file)
            yield chats.read_session(forks.without_copies(chat, file), file)
