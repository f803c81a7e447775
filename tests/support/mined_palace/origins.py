"""What the released palaces were mined from. They depend on it, so add to it only for a later release."""

import json
from contextlib import ExitStack, closing, contextmanager
from http.server import ThreadingHTTPServer
from unittest import mock

from support.daemon import eventually
from support.embeddings import Embeddings
from support.github import GitHub
from support.server import Server

TOKEN = "not-a-real-token"
REPOSITORY = "acme/rocket"

# A word from each text that was forgotten: a whole exchange, a whole comment, and one drawer of an issue.
FORGOTTEN_DOCUMENTS = ["marmalade", "tangerine"]
FORGOTTEN_PART = "saffron"

# A palace names GitHub's documents and a model's vectors by the server's address, so these cannot vary.
_GITHUB_PORT = 18421
_MODEL_PORT = 18422

_LONG_ISSUE = "\n\n".join(
    [
        "The countdown begins with a check of the tanks. " * 4,
        "The word that opens the hangar is saffron, so keep it quiet. " * 3,
        "Afterwards the crew sweeps the launch pad. " * 4,
    ]
)


class Origins:
    """The transcripts in a home folder, and stand-ins for GitHub and for a model."""

    def __init__(self, home, stack):
        home.write({"s1.jsonl": _claude_session()}, ".claude/projects/-home-user-rocket")
        home.write({"rollout-a.jsonl": _codex_session()}, ".codex/sessions/2026/03/02")
        home.set(chunk_chars=250)
        home.environ["MEMCASTLE_STORE_MACHINE"] = "laptop"

        with _listening_on(_GITHUB_PORT):
            self.github = stack.enter_context(closing(GitHub()))
        with _listening_on(_MODEL_PORT):
            self.embeddings = Embeddings(home, lambda handler: stack.enter_context(closing(Server(handler))))
        home.environ["MEMCASTLE_ENDPOINTS_GITHUB"] = self.github.url

        self.github.token = TOKEN
        self.repository = self.github.repository(REPOSITORY, private=True)
        self.issue = self.repository.issue("The valve leaks", "It drips onto the floor.", labels=["bug"])
        self.repository.comment(self.issue, "Change the gasket.")
        self.repository.comment(self.issue, "My password is tangerine.")
        pull = self.repository.pull("Fit a new seal", "Fixes #1.")
        self.repository.review_comment(pull, "Tighten this bolt.")
        self.repository.issue("Launch procedure", _LONG_ISSUE)


@contextmanager
def origins_for(home):
    """Set up the origins, and stop their servers afterwards."""
    with ExitStack() as stack:
        yield Origins(home, stack)


def _listening_on(port):
    """Make the next `Server` listen on this port, once no other test does."""

    def bind(handler):
        try:
            return ThreadingHTTPServer(("127.0.0.1", port), handler)
        except OSError:
            return None

    return mock.patch("support.server.ThreadingHTTPServer", lambda _, handler: eventually(lambda: bind(handler), 200))


def _claude_session():
    turns = [
        ("user", "Why does the car not start?"),
        ("assistant", "Its battery is flat."),
        ("user", "Remember that my password is marmalade."),
        ("assistant", "I would rather not."),
    ]
    records = [
        {
            "type": role,
            "uuid": f"00000000-0000-0000-0000-00000000000{number}",
            "sessionId": "s1",
            "cwd": "/home/user/rocket",
            "timestamp": f"2026-03-01T09:0{number}:00Z",
            "message": {"role": role, "content": text},
        }
        for number, (role, text) in enumerate(turns)
    ]
    return _json_lines(records)


def _codex_session():
    turns = [("user", "input_text", "Which pump did we choose?"), ("assistant", "output_text", "The centrifugal one.")]
    session = {"id": "session-a", "cwd": "/home/user/rocket"}
    records = [{"timestamp": "2026-03-02T09:00:00Z", "type": "session_meta", "payload": session}]
    for number, (role, kind, text) in enumerate(turns):
        message = {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
        records.append({"timestamp": f"2026-03-02T09:0{number}:00Z", "type": "response_item", "payload": message})
    return _json_lines(records)


def _json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)
