"""The `memcastle` command: what must happen before the slow imports, and after the last answer."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from memcastle.cli.commands import QUICK
from memcastle.cli.global_flags import split_global_flags

_LONG_RUNNING = [["serve"], ["worker"], ["mcp"], ["tui"]]
# A mine starts its sandbox only once it knows that something may have changed.
_RUNS_A_SOURCE = [["reconcile"], ["source", "test"], ["source", "run"]]
_SEARCHES = [["search"], ["recall"]]
_INTERRUPT_EXIT = 130


def main() -> NoReturn:
    """Run the command that the arguments name, and exit with its status."""
    words = split_global_flags(sys.argv[1:]).words
    _set_up_output()
    # Importing makes many objects and no garbage, so the default collects for nothing in a command that soon ends.
    if not _is_one_of(words, _LONG_RUNNING):
        gc.set_threshold(100_000)
    # Otherwise pydantic reads the metadata of every installed package, looking for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    if _is_one_of(words, _SEARCHES):
        # Otherwise numpy starts a thread for each core, which takes longer than a search's few products do.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Being terminated is handled as Ctrl-C is, so that the command cleans up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if _is_hook(words):
        from memcastle.cli.hook_process import run_hook  # An agent waits for it, so it does without typer.

        run_hook(sys.argv[1:])
    try:
        # The imports wait until here, so that a sandbox starts up while the slow ones run, and Ctrl-C is caught.
        if _is_one_of(words, _RUNS_A_SOURCE):
            from memcastle.sandbox.spawn import warm_up

            warm_up()
        from memcastle.cli.main import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = _INTERRUPT_EXIT
    except Exception as error:
        from memcastle.cli.last_resort import report_import_failure

        status = report_import_failure(error, split_global_flags(sys.argv[1:]).json)
    if words and words[0] in QUICK:
        _exit_at_once(status)
    gc.freeze()  # Spares the interpreter a last collection on its way out.
    sys.exit(status)


def _set_up_output() -> None:
    """Have both outputs take any text as UTF-8. One that the caller has closed discards it."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        stream = getattr(sys, name)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def _exit_at_once(status: int) -> NoReturn:
    """End the process without taking every module apart. The command has closed all that it opened."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # It is gone or full, which the command has reported.
            stream.flush()
    os._exit(status)


def _is_hook(words: list[str]) -> bool:
    """Return whether the command is `hook`, even after a mistyped flag, and is not asked for its help."""
    command = next((word for word in words if not word.startswith("-")), None)
    return command == "hook" and "--help" not in words and "-h" not in words


def _is_one_of(words: list[str], commands: list[list[str]]) -> bool:
    """Return whether the words start with one of the commands. A query or a note may hold the same words later on."""
    return any(words[: len(command)] == command for command in commands)


if __name__ == "__main__":
    main()
