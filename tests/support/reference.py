"""Write `docs/commands.md` from the commands' own help, and `docs/sdk.md`. `make reference` runs this."""

import inspect
from pathlib import Path

from memcastle.cli.commands import COMMANDS
from memcastle.cli.help_groups import GROUPS
from memcastle.cli.typer_app import build_command
from support.sdk_reference import SDK_PAGE, sdk_page

ROOT = Path(__file__).parents[2]
COMMANDS_PAGE = ROOT / "docs/commands.md"


def commands(command=None, path="memcastle"):
    """Yield each command that can be run, with the words that name it."""
    command = command or build_command([*COMMANDS])
    if not hasattr(command, "commands"):
        yield path, command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{path} {name}")


def visible_options(command):
    """Return the options that `--help` shows."""
    return [parameter for parameter in command.params if parameter.param_type_name == "option" and not parameter.hidden]


def commands_page():
    """Return the text of the page."""
    _, _, flags = build_command([]).epilog.partition("\b\n")
    lines = [
        "# Commands",
        "",
        "`make reference` writes this page from `--help`.",
        "",
        "| Group | Commands |",
        "|---|---|",
    ]
    for heading, names in GROUPS.items():
        lines.append(f"| {heading} | {', '.join(f'`{name}`' for name in names)} |")
    lines += ["", "```text", flags.strip(), "```"]
    for path, command in commands():
        lines += _section(path.removeprefix("memcastle "), command)
    return "\n".join(lines) + "\n"


def _section(name, command):
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    usage = [argument.metavar for argument in arguments if argument.metavar]
    lines = ["", f"## `{' '.join([name, *usage])}`"]

    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        if "\b" in paragraph:  # It marks a paragraph that is not to be wrapped.
            paragraph = paragraph.replace("\b", "```text") + "\n```"
        lines += ["", paragraph]

    options = visible_options(command)
    if options:
        lines.append("")
    for option in options:
        flag = max(option.opts, key=len)
        if option.metavar and not option.is_flag:
            flag += f" {option.metavar}"
        lines.append(f"- `{flag}`: {option.help or ''}".rstrip(": "))
    return lines


if __name__ == "__main__":
    COMMANDS_PAGE.write_text(commands_page())
    SDK_PAGE.write_text(sdk_page())
