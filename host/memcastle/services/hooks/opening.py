"""Open the palace for a hook, which never migrates one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from memcastle.config.live import LiveConfig
from memcastle.config.load import load_config
from memcastle.model.agents import HOOK_REQUESTER
from memcastle.model.deferred import Once
from memcastle.model.errors import Conflict
from memcastle.model.modes import Mode
from memcastle.palace.backend import Backend
from memcastle.services.context import Context
from memcastle.services.hooks.hook import Hook
from memcastle.services.opening import open_palace, open_queue

_TABLES_TO_INJECT = ("palace", "store", "hooks")


@contextmanager
def open_context(hook: Hook, mode: Mode) -> Iterator[Context]:
    """Yield what a hook works with. The palace has not been touched yet.

    A hook that only reads loads just the settings that it needs, so a typo in another costs no agent its memory.
    """
    tables = _TABLES_TO_INJECT if mode == "read_only" else None
    live = LiveConfig(partial(load_config, _path(hook.config), _path(hook.palace), only=tables))
    with closing(open_palace(live.current)) as palace:
        yield Context(live, palace, Once(partial(open_queue, live.current, palace)), mode, HOOK_REQUESTER)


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


def _path(flag: str | None) -> Path | None:
    return Path(flag) if flag else None
