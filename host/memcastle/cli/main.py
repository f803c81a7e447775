"""Global flags, finding the command, and the last word on errors."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import typer

from memcastle import __version__
from memcastle.cli.global_flags import split_global_flags
from memcastle.cli.terminal import COMPLETE, Terminal, terminal, usage
from memcastle.model.errors import MemcastleError, has_code
from memcastle.model.text import did_you_mean

# Each command's module. Only the one that runs is imported.
COMMANDS = {
    "init": "init",
    "mine": "mine",
    "search": "search",
    "note": "note",
    "sources": "sources",
    "source": "source",
    "registry": "registry",
    "wing": "wing",
    "room": "room",
    "drawer": "drawer",
    "reconcile": "reconcile",
    "status": "status",
    "embed": "embed",
    "links": "links",
    "export": "export",
    "import": "import_",
    "audit": "audit",
    "repair": "repair",
    "migrate": "migrate",
    "forget": "forget",
    "miner": "miner",
    "trigger": "trigger",
    "job": "job",
    "daemon": "daemon",
    "serve": "serve",
    "worker": "worker",
    "auth": "auth",
    "mcp": "mcp",
    "recall": "recall",
    "wake-up": "wake_up",
    "diary": "diary",
    "checkpoint": "checkpoint",
    "doctor": "doctor",
    "completions": "completions",
}
_ALIASES = {
    "wings": "wing",
    "rooms": "room",
    "drawers": "drawer",
    "jobs": "job",
    "miners": "miner",
    "triggers": "trigger",
    "wake_up": "wake-up",
}
_USAGE_EXIT = 2
_INTERRUPT_EXIT = 130

_HELP = """One searchable local memory, mined from your files, GitHub threads and agent history.

\b
These flags may stand before or after any command:
  --json          Print JSON in a terminal too, as is done in a pipe
  --config FILE   Read settings from this file
  --palace PATH   Use the palace in this folder
  --mode MODE     full, read_only or disabled
  -v, -vv         Say more
  --version       Print the version
"""


def run(arguments: list[str]) -> int:
    try:
        try:
            if arguments[:1] == [COMPLETE]:
                from memcastle.cli.completions import candidates

                print(*candidates(build_command, [*COMMANDS], _ALIASES, arguments[1:]), sep="\n")
                return 0
            status = _dispatch(_take_global_flags(arguments, terminal))
            sys.stdout.flush()
        finally:
            terminal.close()
    except MemcastleError as error:
        terminal.fail(error)
        return _USAGE_EXIT if has_code(error, "cli::usage") else 1
    except (KeyboardInterrupt, typer.Abort):
        status = _INTERRUPT_EXIT
    except Exception as error:
        return _unexpected(error)
    if status == _INTERRUPT_EXIT:
        terminal.fail(
            MemcastleError("cli::interrupted", "interrupted", "What was filed stays; run it again to resume.")
        )
    return status


def build_command(names: Sequence[str]) -> Any:
    app = typer.Typer(
        help=_HELP,
        callback=lambda: None,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        module = import_module(f"memcastle.cli.{COMMANDS[name]}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, no_args_is_help=True)
        else:
            app.command(name, context_settings=getattr(module, "SETTINGS", None))(getattr(module, COMMANDS[name]))
    _tidy_help(command := typer.main.get_command(app))
    return command


def _tidy_help(command: Any) -> None:
    """Show each argument once, in the usage line, just as its metavar spells it. In a list of
    commands, wrap a long summary instead of cutting it."""
    command.short_help = " ".join((command.help or "").partition("\n\n")[0].split())
    for argument in command.params:
        if argument.param_type_name == "argument":
            argument.hidden = True
            argument.get_usage_pieces = lambda _, usage=argument.metavar: [usage] if usage else []
    for each in getattr(command, "commands", {}).values():
        _tidy_help(each)


def _dispatch(words: list[str]) -> int:
    first, *rest = words or ["--help"]
    if first in ("--version", "-V"):
        print(f"memcastle {__version__}")
        return 0
    name = _ALIASES.get(first, first)
    if name not in COMMANDS and not name.startswith("-"):
        raise usage(f"there is no command `{name}`", did_you_mean(name, COMMANDS))
    command = build_command([name] if name in COMMANDS else [*COMMANDS])
    try:
        status = command.main([name, *rest], "memcastle", standalone_mode=False)
    except typer.TyperException as error:
        from memcastle.model.redaction import redact  # A token is sometimes typed as an argument.

        if type(error).__name__ == "NoArgsIsHelpError":
            print(error.format_message(), file=sys.stderr)
            return _USAGE_EXIT
        context = getattr(error, "ctx", None)
        raise usage(redact(error.format_message()), command=context.command_path if context else "memcastle") from None
    return status if isinstance(status, int) else 0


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


def _unexpected(error: Exception) -> int:
    if isinstance(error, OSError) and error.filename is None and error.errno:
        # Standard output is gone or full. Keep Python from trying to flush it again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if isinstance(error, BrokenPipeError):
        return 1
    if terminal.verbosity > 1:
        raise error
    if isinstance(error, OSError):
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
