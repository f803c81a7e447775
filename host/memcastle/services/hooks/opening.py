"""Open the palace for a hook, which never migrates one."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memcastle.config.config import Config
from memcastle.config.files import read_config_file
from memcastle.config.folders import Folders
from memcastle.config.live import LiveConfig
from memcastle.config.machine import machine_id
from memcastle.config.plain import read_plain_settings
from memcastle.config.preferences import read_preferences
from memcastle.jobs.queue import PalaceQueue
from memcastle.model.errors import Conflict
from memcastle.model.jobs import HOOK_REQUESTER
from memcastle.model.preferences import Preferences
from memcastle.palace.backend import Backend
from memcastle.palace.sqlite import SqlitePalace
from memcastle.services.context import Context
from memcastle.services.hooks.hook import Hook
from memcastle.services.opening import open_palace, open_queue


@contextmanager
def open_to_mine(hook: Hook) -> Iterator[Context]:
    """Yield what a mine needs. The palace has not been touched yet."""
    live = LiveConfig(lambda: _load_config(hook))
    with closing(open_palace(live.current)) as palace:
        yield Context(live, palace, open_queue(live.current, palace), "full", HOOK_REQUESTER)


@contextmanager
def open_to_inject(hook: Hook) -> Iterator[tuple[Context, bool]]:
    """Yield a context that can only read, and whether everyone's text may be injected.

    The whole config is loaded only if the plain settings do not suffice.
    """
    live = LiveConfig(lambda: _load_config(hook))
    plain = read_plain_settings(_path(hook.config), _path(hook.palace), os.environ)
    palace: Backend
    if plain:
        palace = SqlitePalace(plain.palace_path, machine_id(Folders.of(os.environ).home))
        authors = plain.authors
    else:
        palace = open_palace(live.current)
        authors = live.current.settings.hooks.authors
    with closing(palace):
        yield Context(live, palace, PalaceQueue(palace.jobs), "read_only", HOOK_REQUESTER), authors == "everyone"


def preferences_for(hook: Hook, context: Context) -> Preferences:
    """Return the preferences for sources. The whole config is loaded only if the plain settings do not suffice."""
    plain = read_plain_settings(_path(hook.config), _path(hook.palace), os.environ)
    if plain is None:
        return context.config.preferences
    file, toml = read_config_file(_path(hook.config), os.environ)
    return read_preferences(file, toml, plain.palace_path, Folders.of(os.environ))


def check_migrated(palace: Backend) -> bool:
    """Return whether the palace has been created. Raise if using it would migrate it, which can take minutes."""
    schema = palace.schema()
    if schema.version and schema.pending:
        raise Conflict(
            "hook::migration_pending",
            "the palace is from an earlier version, and a hook does not migrate it",
            "Run `memcastle migrate`.",
        )
    return schema.version > 0


def _load_config(hook: Hook) -> Config:
    from memcastle.config.load import load_config  # It imports pydantic.

    return load_config(_path(hook.config), _path(hook.palace))


def _path(flag: str | None) -> Path | None:
    return Path(flag) if flag else None
