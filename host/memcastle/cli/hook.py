"""`memcastle hook`: its place in the help. `__main__` runs it from `hook_process`, without typer."""

from typing import Annotated

import typer

from memcastle.cli.hook_process import run_hook
from memcastle.cli.terminal import terminal


def hook(
    agent: Annotated[str, typer.Argument(metavar="AGENT")],
    recall: Annotated[bool, typer.Option("--recall", help="At a prompt, inject up to three strong hits.")] = False,
) -> None:
    """Answer a coding agent's hook event.

    AGENT is claude-code, codex, gemini, cursor, opencode or pi, and its event is read from standard
    input. At a start it gets the project's digest. When a turn ends, its transcript is mined in the
    background. The exit status is always 0, and `memcastle doctor` reports any failure.
    """
    arguments = [f"--{name}={value}" for name, value in terminal.flags.items()]
    arguments += ["hook", agent]
    if recall:
        arguments.append("--recall")
    run_hook(arguments)
