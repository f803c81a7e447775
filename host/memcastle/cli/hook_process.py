"""The process of `memcastle hook`, which costs the agent nothing, whatever goes wrong.

It ends within a deadline, prints one JSON object or nothing, and exits with 0, since to an agent 2 means "stop".
"""

import json
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from memcastle.cli.global_flags import split_global_flags
from memcastle.model import limits
from memcastle.model.agents import AGENTS, Agent
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.services.hooks import failures
from memcastle.services.hooks.events import invalid_event, read_event, reply_to
from memcastle.services.hooks.hook import Hook, hook_mode

_READ_BYTES = 1 << 20


def run_hook(arguments: Sequence[str]) -> NoReturn:
    """Answer the event on standard input, and end the process. `arguments` is the whole command line."""
    process = _HookProcess()
    # A thread, since a signal does not interrupt a database's library or the resolver.
    threading.Timer(limits.HOOK_SECS, process.time_out).start()
    try:
        reply = process.answer(arguments)
    except BaseException as error:
        process.end(error=error)
    process.end(reply=reply)


class _HookProcess:
    """Knows which task the hook is at, so that a failure is logged for that one."""

    def __init__(self) -> None:
        self._task = failures.COMMAND_LINE
        self._ending = threading.Lock()

    def answer(self, arguments: Sequence[str]) -> dict[str, Any] | None:
        """Do what the event asks, and return the reply, if there is one."""
        line = split_global_flags(arguments)
        mode = hook_mode(line.values.get("mode", ""), os.environ)
        if mode == "disabled":
            with suppress(InvalidInput):
                _read_input()  # Otherwise an agent with a long event to send would meet a broken pipe.
            return None
        agent, recalls = _read_words(line.words, line.values)
        failures.clear(self._task)

        self._task = failures.Task(agent.id, "event")
        event = read_event(agent, _read_input(), os.environ)
        failures.clear(self._task)
        if event is None:
            return None

        hook = Hook(agent, line.values.get("palace"), line.values.get("config"))
        if event.moment == "start":
            from memcastle.services.hooks.injecting import inject_digest  # Only these two open the palace.

            self._task = failures.Task(agent.id, "digest")
            text = inject_digest(hook, event)
        elif event.moment == "prompt":
            if not recalls:
                return None
            from memcastle.services.hooks.injecting import inject_recalled

            self._task = failures.Task(agent.id, "recall")
            text = inject_recalled(hook, event)
        else:
            if mode == "full" and agent.source:
                from memcastle.services.hooks.spool import request_mining

                self._task = failures.Task(agent.id, "mining")  # The worker clears this, once it has succeeded.
                request_mining(hook, event)
            return None
        failures.clear(self._task)
        return reply_to(agent, event, text) if text else None

    def time_out(self) -> None:
        """End the process, from the timer's thread."""
        if self._task.step in ("command", "event"):
            cause = "no whole event arrived on standard input"
            help = "This command is for an agent to run, with its event as JSON on standard input."
        else:
            cause = "the palace did not answer"
            help = "If this goes on, see whether another program has locked the palace, or its server is down."
        self.end(error=MemcastleError("hook::timed_out", f"{cause} within {limits.HOOK_SECS} s", help))

    def end(self, *, reply: dict[str, Any] | None = None, error: BaseException | None = None) -> NoReturn:
        """Print the reply or log the error, and exit at once. Of two threads, the first to get here decides."""
        self._ending.acquire()
        with suppress(BaseException):  # There is nowhere left to report it.
            if reply:
                print(json.dumps(reply), flush=True)
            if error:
                failure = failures.record(self._task, error)
                print(f"memcastle: {failure.message}. {failure.help}", file=sys.stderr, flush=True)
        os._exit(0)


def _read_words(words: list[str], flags: dict[str, str]) -> tuple[Agent, bool]:
    """Return the agent that the command line names, and whether it has `--recall`."""
    others = [word for word in words if word != "--recall"]
    if len(others) != 2 or others[1] not in AGENTS or not all(flags.values()):
        raise InvalidInput(
            "cli::usage",
            f"`memcastle {' '.join(words)}` is not a hook's command line, or a flag lacks its value",
            f"It is `memcastle hook AGENT [--recall]`, where AGENT is one of: {', '.join(AGENTS)}.",
        )
    return AGENTS[others[1]], "--recall" in words


def _read_input() -> object:
    """Return the JSON on standard input as soon as it is whole, since an agent may leave the pipe open."""
    data = bytearray()
    while True:
        piece = os.read(0, _READ_BYTES)
        data += piece
        if len(data) > limits.HOOK_EVENT_BYTES:
            raise invalid_event(f"is larger than {limits.HOOK_EVENT_BYTES // limits.MIB} MiB")
        if not piece or piece.rstrip(b"\0 \t\r\n").endswith(b"}"):
            with suppress(ValueError, RecursionError):
                return json.loads(data.decode(json.detect_encoding(data), errors="replace"))
        if not piece:
            raise invalid_event("is not JSON")
