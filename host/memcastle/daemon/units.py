"""The file that has systemd or launchd start the daemon at each login. Nothing here does I/O."""

import plistlib
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memcastle.config.config import Config

STOP_MARGIN_SECS = 15
"""How much longer than its drain timeout a daemon gets to stop before it is killed."""


class Unit(NamedTuple):
    """A service file, where it belongs, and the shell commands that turn it on and off."""

    path: Path
    text: bytes
    enable: str
    disable: str


def systemd_unit(name: str, command: Sequence[str], variables: Mapping[str, str], config: Config) -> Unit:
    """Return a systemd user service that runs `command` with these environment variables."""
    program, *arguments = command
    # systemd expands variables in the arguments, but not in the program's path.
    words = [_quoted(program)] + [_quoted(argument).replace("$", "$$") for argument in arguments]
    assignments = [_quoted(f"{key}={value}") for key, value in variables.items()]
    lines = [
        "[Unit]",
        "Description=memcastle, one searchable local memory",
        "",
        "[Service]",
        f"ExecStart={' '.join(words)}",
        *(f"Environment={assignment}" for assignment in assignments),
        "Restart=on-failure",
        "RestartSec=5",
        "# Only the daemon is told to stop, so that its sandboxes can finish.",
        "KillMode=mixed",
        f"TimeoutStopSec={_stop_secs(config)}",
        "",
        "[Install]",
        "WantedBy=default.target",
        "",
    ]
    return Unit(
        path=config.folders.config.parent / "systemd/user" / f"{name}.service",
        text="\n".join(lines).encode(),
        enable=f"systemctl --user daemon-reload && systemctl --user enable --now {name}",
        disable=f"systemctl --user disable --now {name}",
    )


def launchd_unit(name: str, command: Sequence[str], variables: Mapping[str, str], config: Config) -> Unit:
    """Return a launchd agent that runs `command` with these environment variables."""
    path = config.folders.home / "Library/LaunchAgents" / f"{name}.plist"
    job = {
        "Label": name,
        "ProgramArguments": list(command),
        "EnvironmentVariables": variables,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": _stop_secs(config),
    }
    return Unit(
        path=path,
        text=plistlib.dumps(job),
        enable=f"launchctl bootstrap gui/$(id -u) {shlex.quote(str(path))}",
        disable=f"launchctl bootout gui/$(id -u)/{name}",
    )


def _stop_secs(config: Config) -> int:
    return config.settings.jobs.drain_timeout_secs + STOP_MARGIN_SECS


def _quoted(word: str) -> str:
    """Return `word` in double quotes, with what systemd would interpret there escaped, except for `$`."""
    escaped = ""
    for char in word.replace("%", "%%"):
        is_special = char in '\\"' or char < " "
        escaped += f"\\x{ord(char):02x}" if is_special else char
    return f'"{escaped}"'
