"""Which agent and palace a hook is for, what its memory mode allows, and where hooks keep their files."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memcastle.config.folders import Folders
from memcastle.model import limits
from memcastle.model.agents import Agent
from memcastle.model.modes import Mode, read_mode, stricter

_DAY_SECS = 24 * 60 * 60


class Hook(NamedTuple):
    """An agent's hook, with the values of `--palace` and `--config`."""

    agent: Agent
    palace: str | None
    config: str | None


def hook_mode(flag: str, environ: Mapping[str, str]) -> Mode:
    """Return the stricter of `--mode` and `MEMCASTLE_MODE`. Either may be `off`. A typo raises, so nothing is done."""
    texts = [flag, environ.get("MEMCASTLE_MODE", "")]
    if any(text.strip().lower() == "off" for text in texts):
        return "disabled"
    return stricter(*map(read_mode, texts))


def hooks_folder(environ: Mapping[str, str] = os.environ) -> Path:
    """Return the folder of the hooks' own files. No setting moves it, so it is known even if the config is broken."""
    return Folders.of(environ).state / "hooks"


def is_expired(path: Path) -> bool:
    """Return whether one of those files has lain unchanged for too long to matter, or is gone."""
    with suppress(FileNotFoundError):
        return time.time() - path.stat().st_mtime > limits.HOOK_STATE_DAYS * _DAY_SECS
    return True
