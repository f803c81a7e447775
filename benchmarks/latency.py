"""How long a person waits for a search, and an agent for its hooks, in a palace of thousands of transcripts.

Each command is a whole process in a git project, with an ordinary config file. The bare script beside it asks the index
for the same words.
"""

import json
import os
import pty
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchmarks.agent_history import RECORDED, write_history
from benchmarks.harness import Bench, compare, palace_file, skip
from memcastle.private_files import locked
from memcastle.search.query import STOP_WORDS

ROUNDS = 21
PROJECT = "project3"
QUERIES = {
    "a rare word": "syscall",
    "a question": "how was the pid collision fixed",
    "common words": "add a header comment",
}
MISSPELT = "pid colision"
NOTE = "DHL has rate limited us. A second API key is against their terms, so we cache the tracking replies."
PROMPT = "getting rate limited by DHL again, could we just add a second api key?"

CONFIG = """
[mining]
max_file_bytes = 4_000_000
allowed_roots = ["~/project3"]

[server]
port = 8421

[preferences.sources]
github = "high"

[[miners]]
name = "claude"
source = "claude"

[[miners]]
name = "code"
source = "directory"
locator = "~/project3"

[[triggers]]
name = "code"
miner = "code"
type = "watch"
"""

_MEMCASTLE = Path(sys.executable).with_name("memcastle")
_BARE_SCRIPT = Path(__file__).with_name("bare_search.py")


class User:
    """Somebody whose history has been mined, and who works in one of its projects."""

    def __init__(self, home: dict[str, str]) -> None:
        self.home = home
        self.project = Path(home["HOME"]) / PROJECT
        subprocess.run(["git", "init", "--quiet", self.project], check=True)
        config = Path(home["HOME"]) / ".config/memcastle/config.toml"
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(CONFIG)
        self.in_pipe(_MEMCASTLE, "note", NOTE)

    def bare(self, query: str) -> float:
        any_word = " OR ".join(f'"{word}"' for word in query.split() if word not in STOP_WORDS)
        return self.in_pipe(sys.executable, _BARE_SCRIPT, palace_file(self.home), any_word)

    def hook(self, event: str, prompt: str = "") -> float:
        """Time the hook of a new session. It must have something to say, unless the session ends."""
        sent = {"hook_event_name": event, "session_id": str(uuid.uuid4()), "cwd": str(self.project), "prompt": prompt}
        command = [sys.executable, "-P", "-m", "memcastle", "hook", "codex", "--recall"]  # As its launcher does.
        return self.in_pipe(*command, stdin=json.dumps(sent), is_silent=event == "SessionEnd")

    def in_pipe(self, *command: str | Path, stdin: str = "", is_silent: bool = False) -> float:
        began = time.perf_counter()
        done = subprocess.run(command, env=self.home, cwd=self.project, input=stdin.encode(), capture_output=True)
        seconds = time.perf_counter() - began
        has_answered = len(done.stdout.strip()) > len("[]")
        assert done.returncode == 0 and has_answered != is_silent, (command, done.stderr)
        return seconds

    def in_terminal(self, *command: str | Path) -> float:
        ours, theirs = pty.openpty()
        began = time.perf_counter()
        process = subprocess.Popen(command, env=self.home, cwd=self.project, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error.
            while os.read(ours, 65_536):
                pass
        status = process.wait()
        seconds = time.perf_counter() - began
        os.close(ours)
        assert status == 0, command
        return seconds


def run(bench: Bench) -> None:
    if not RECORDED.is_dir():
        skip(f"it needs the recorded sessions in {RECORDED}")
        return
    home = bench.new_home()
    bench.memcastle(home, "source", "enable", "claude")
    bench.memcastle(home, "mine", "claude", write_history(bench.scratch / "history"))
    user = User(home)
    measure_searches(user)
    measure_hooks(user)


def measure_searches(user: User) -> None:
    for kind, query in QUERIES.items():
        lexical = partial(user.in_pipe, _MEMCASTLE, "search", query, "--ranking", "lexical")
        measure(f"search by words, for {kind}", lexical, partial(user.bare, query), at_most=5)
    for kind, query in QUERIES.items():
        default = partial(user.in_pipe, _MEMCASTLE, "search", query)
        measure(f"default search, for {kind}", default, partial(user.bare, query), at_most=11)

    misspelt = partial(user.in_pipe, _MEMCASTLE, "search", MISSPELT)
    measure("default search, with a misspelt word", misspelt, partial(user.bare, MISSPELT))
    question = QUERIES["a question"]
    in_terminal = partial(user.in_terminal, _MEMCASTLE, "search", question)
    bare = partial(user.bare, question)
    measure("the question by words, in a terminal", partial(in_terminal, "--ranking", "lexical"), bare)
    measure("the question by default, in a terminal", in_terminal, bare)


def measure_hooks(user: User) -> None:
    bare = partial(user.bare, PROMPT)
    measure("the start hook", partial(user.hook, "SessionStart"), partial(user.bare, QUERIES["a rare word"]), at_most=5)
    measure("the prompt hook", partial(user.hook, "UserPromptSubmit", PROMPT), bare, at_most=7)
    # This comes last, since it leaves a worker running.
    measure("the end hook", partial(user.hook, "SessionEnd"), partial(user.bare, QUERIES["a rare word"]))
    for lock in Path(user.home["HOME"]).glob(".local/state/memcastle/hooks/spools/*/worker.lock"):
        with locked(lock):
            pass


def measure(what: str, timed: Callable[[], float], bare: Callable[[], float], at_most: float | None = None) -> None:
    """Report how long a command takes beside the bare script, with which it takes turns."""
    timed()  # Writes the bytecode, if that is missing.
    runs, baselines = zip(*((timed(), bare()) for _ in range(ROUNDS)), strict=True)
    compare(what, runs, baselines, at_most=at_most)
