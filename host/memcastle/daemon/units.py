"""The file that has systemd or launchd start the daemon at each login. Nothing here does I/O."""

import plistlib
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memcastle.config.config import Config

_PASSED_ON = ("PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")
STOP_MARGIN_SECS = 15


class Unit(NamedTuple):
    path: Path
    text: bytes
    enable: str
    disable: str


def systemd_unit(name: str, command: Sequence[str], config: Config) -> Unit:
    words = " ".join(_quoted(word).replace("$", "$$") if at else _quoted(word) for at, word in enumerate(command))
    lines = [
        "[Unit]",
        "Description=memcastle, one searchable local memory",
        "",
        "[Service]",
        f"ExecStart={words}",
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in _environment(config).items()),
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
        config.folders.config.parent / "systemd/user" / f"{name}.service",
        "\n".join(lines).encode(),
        f"systemctl --user daemon-reload && systemctl --user enable --now {name}",
        f"systemctl --user disable --now {name}",
    )


def launchd_unit(name: str, command: Sequence[str], config: Config) -> Unit:
    path = config.folders.home / "Library/LaunchAgents" / f"{name}.plist"
    job = {
        "Label": name,
        "ProgramArguments": [*command],
        "EnvironmentVariables": _environment(config),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": _stop_secs(config),
    }
    enable = f"launchctl bootstrap gui/$(id -u) {shlex.quote(str(path))}"
    return Unit(path, plistlib.dumps(job), enable, f"launchctl bootout gui/$(id -u)/{name}")


def _environment(config: Config) -> Mapping[str, str]:
    """No other variable is copied, since it may hold a secret."""
    return {name: config.environ[name] for name in _PASSED_ON if config.environ.get(name)}


def _stop_secs(config: Config) -> int:
    return config.settings.jobs.drain_timeout_secs + STOP_MARGIN_SECS


def _quoted(word: str) -> str:
    escaped = (f"\\x{ord(c):02x}" if c in '\\"' or c < " " else c for c in word.replace("%", "%%"))
    return f'"{"".join(escaped)}"'
