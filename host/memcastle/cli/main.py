"""Find the command that a command line names, run it, and turn its errors into a message and an exit status."""

import os
import sys
from collections.abc import Sequence

from memcastle import __version__
from memcastle.cli.commands import ALIASES, COMMANDS, QUICK, module_of
from memcastle.cli.free_text import Flags, protect_text, takes_any_text
from memcastle.cli.global_flags import split_global_flags
from memcastle.cli.parameters import Parameters
from memcastle.cli.terminal import COMPLETE, USAGE_EXIT, Terminal, terminal, usage
from memcastle.model.errors import MemcastleError, has_code
from memcastle.model.installation import import_failure
from memcastle.model.text import did_you_mean

_INTERRUPT_EXIT = 130
_ONLY_READING = {"db", "recall", "search", "show", "status", "timeline"}


def run(arguments: list[str]) -> int:
    """Run a command line, print any error, and return the exit status."""
    try:
        try:
            if arguments[:1] == [COMPLETE]:
                _print_completions(arguments[1:])
                return 0
            status = _dispatch(arguments)
            sys.stdout.flush()  # Here, so that a failure to write is reported like any other.
        finally:
            terminal.close()
    except MemcastleError as error:
        terminal.fail(error)
        return USAGE_EXIT if has_code(error, "cli::usage") else 1
    except KeyboardInterrupt:
        status = _INTERRUPT_EXIT
    except Exception as error:
        return _report_unexpected(error)
    if status == _INTERRUPT_EXIT:
        terminal.fail(_interrupted(arguments))
    return status


def _interrupted(arguments: Sequence[str]) -> MemcastleError:
    """Return the error for Ctrl-C, which says what the command has left behind."""
    words = split_global_flags(arguments).words
    only_reads = bool(words) and words[0] in _ONLY_READING
    outcome = "Nothing was changed." if only_reads else "What was filed stays; run it again to resume."
    return MemcastleError("cli::interrupted", "interrupted", outcome)


def _print_completions(words: list[str]) -> None:
    from memcastle.cli.completions import candidates  # Like any command's module, only when it runs.
    from memcastle.cli.typer_app import build_command

    print("\n".join(candidates(build_command, list(COMMANDS), ALIASES, words)))


def _dispatch(arguments: list[str]) -> int:
    """Run the command that the first word names, and return its exit status."""
    words = _take_global_flags(arguments, terminal)
    first, *rest = words or ["--help"]
    if first in ("--version", "-V"):
        print(f"memcastle {__version__}")
        return 0
    name = ALIASES.get(first, first)
    if name not in COMMANDS and not name.startswith("-"):
        raise usage(f"there is no command `{name}`", did_you_mean(name, COMMANDS))
    if rest == ["-h"] and not terminal.wants_json:
        # A person means this as a call for help. For a program, it stays a query or a note like any other text.
        rest = ["--help"]
        arguments = words = [name, *rest]
    if name in QUICK and _run_without_typer(name, arguments, words):
        return 0

    from memcastle.cli import typer_app

    # A flag in first place is most likely `--help`, which lists every command.
    root = typer_app.build_command([name] if name in COMMANDS else list(COMMANDS))
    free_text = typer_app.free_text_command(root, words)
    if free_text:
        protected = protect_text(arguments, *free_text)
        # What looked like a global flag may have been part of a note.
        rest = _take_global_flags(protected.arguments, terminal)[1:]
        if protected.remark:
            terminal.note(protected.remark)
    return typer_app.run_command(root, [name, *rest])


def _run_without_typer(name: str, arguments: list[str], words: list[str]) -> bool:
    """Run one of the quick commands if its words are plain, and return whether they were."""
    module = module_of(name)
    command = getattr(module, COMMANDS[name])
    parameters = Parameters(command)
    remark = None
    if takes_any_text(getattr(module, "CONTEXT_SETTINGS", {})):
        arguments, remark = protect_text(arguments, words[:1], Flags(parameters.switches, parameters.with_values))
    keywords = parameters.read(_take_global_flags(arguments, terminal)[1:])
    if keywords is None:
        return False
    if remark:
        terminal.note(remark)
    command(**keywords)
    return True


def _take_global_flags(arguments: Sequence[str], into: Terminal) -> list[str]:
    """Set the terminal up as the global flags say, and return the other words."""
    line = split_global_flags(arguments)
    into.json = line.json
    into.verbosity = line.verbosity
    for name, value in line.values.items():
        if not value:
            raise usage(f"--{name} needs a value")
        into.flags[name] = value
    return line.words


def _report_unexpected(error: Exception) -> int:
    """Print an error that has no code of its own, and return the exit status. With `-vv`, raise it instead."""
    if isinstance(error, OSError) and error.filename is None and error.errno:
        # Standard output is gone or full. Keep Python from trying to flush it again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if isinstance(error, BrokenPipeError):
        return 1
    if terminal.verbosity > 1:
        raise error
    broken = import_failure(error)
    if broken:
        failure = broken
    elif isinstance(error, OSError):
        place = f": {error.filename}" if error.filename else ""
        failure = MemcastleError(
            "cli::io", f"{error.strerror or error}{place}", "Check the path, and its disk's free space."
        )
    else:
        failure = MemcastleError(
            "internal",
            f"{type(error).__name__}: {error}",
            "This is a bug: run it with -vv, and report what that prints.",
        )
    terminal.fail(failure)
    return 1
