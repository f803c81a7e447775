"""The commands as typer has them, which gives help, words errors, and reads any command line."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any, get_args

import typer

from memcastle.cli.commands import COMMANDS, module_of
from memcastle.cli.free_text import Flags, takes_any_text
from memcastle.cli.help_groups import GroupedHelp
from memcastle.cli.parameters import Argument, Option, declare, declared_by
from memcastle.cli.terminal import USAGE_EXIT, usage
from memcastle.model.frozen import REQUIRED

_HELP = """One searchable local memory, mined from your files, GitHub threads and agent history.

If you are new here, run `memcastle init`.
"""
_GLOBAL_FLAGS_HELP = """\b
These flags may stand before or after any command:
  --json          Print JSON in a terminal too, as is done in a pipe
  --config FILE   Read settings from this file
  --palace PATH   Use the palace in this folder
  --mode MODE     full, read_only or disabled
  -v, -vv         Say more
  --version       Print the version
"""


def build_command(names: Sequence[str]) -> Any:
    """Return the `memcastle` command with only these subcommands, whose modules it imports."""
    app = typer.Typer(
        cls=GroupedHelp,
        help=_HELP,
        epilog=_GLOBAL_FLAGS_HELP,
        callback=lambda: None,  # Without one, typer makes a lone subcommand the whole program.
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        module = module_of(name)
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, no_args_is_help=True)
        else:
            register = app.command(name, context_settings=getattr(module, "CONTEXT_SETTINGS", None))
            register(getattr(module, COMMANDS[name]))
    _declare_to_typer(app)
    command = typer.main.get_command(app)
    _tidy_help(command)
    return command


def _declare_to_typer(app: typer.Typer) -> None:
    """Give every command under `app` a function whose parameters typer can read."""
    for command in app.registered_commands:
        assert command.callback
        command.callback = _with_typer_parameters(command.callback)
    for group in app.registered_groups:
        assert group.typer_instance
        _declare_to_typer(group.typer_instance)


def _with_typer_parameters(command: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that does the same, with typer's own in the place of each `Option` and `Argument`."""

    @wraps(command)
    def call(**keywords: Any) -> Any:
        return command(**keywords)

    parameters = []
    for name, annotation, default in declared_by(command):
        default = inspect.Parameter.empty if default is REQUIRED else default
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=_for_typer(annotation))
        )
    declare(call, declared_by(command))  # A group keeps this function, and may be built again.
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call


def _for_typer(annotation: Any) -> Any:
    match get_args(annotation):
        case (type, Option() as option):
            least, most = option.bounds or (None, None)
            flag = typer.Option(*option.spellings, metavar=option.metavar, help=option.help, min=least, max=most)
            return Annotated[type, flag]
        case (type, Argument() as argument):
            return Annotated[type, typer.Argument(metavar=argument.metavar)]
    return annotation


def _tidy_help(command: Any) -> None:
    """Adjust typer's help for a command and all those under it.

    Each argument is shown once, in the usage line, just as its metavar spells it. In a list of commands, a long
    summary is wrapped instead of cut.
    """
    first_paragraph, _, _ = (command.help or "").partition("\n\n")
    command.short_help = " ".join(first_paragraph.split())
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            parameter.hidden = True
            parameter.get_usage_pieces = lambda _, metavar=parameter.metavar: [metavar] if metavar else []
    for subcommand in getattr(command, "commands", {}).values():
        _tidy_help(subcommand)


def free_text_command(root: Any, words: Sequence[str]) -> tuple[list[str], Flags] | None:
    """Return the names that lead to the command that the words start with, and its flags, if it takes free text."""
    command = root
    path: list[str] = []
    for word in words:
        if word not in getattr(command, "commands", {}):
            break
        command = command.commands[word]
        path.append(word)
    if not takes_any_text(command.context_settings):
        return None
    options = [parameter for parameter in command.params if parameter.param_type_name == "option"]
    switches = {spelling for option in options if option.is_flag for spelling in option.opts}
    switches.update(command.context_settings["help_option_names"])
    with_values = {spelling for option in options if not option.is_flag for spelling in option.opts}
    return path, Flags(switches, with_values)


def run_command(root: Any, words: Sequence[str]) -> int:
    """Have typer read the words and run their command, and return its exit status."""
    try:
        status = root.main(words, "memcastle", standalone_mode=False)
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        from memcastle.model.redaction import redact  # Only a mistyped command pays for this import.

        if type(error).__name__ == "NoArgsIsHelpError":
            print(error.format_message(), file=sys.stderr)
            return USAGE_EXIT
        message = redact(error.format_message())  # A token is sometimes typed as an argument.
        context = getattr(error, "ctx", None)
        raise usage(message, command=context.command_path if context else "memcastle") from None
    return status if isinstance(status, int) else 0
