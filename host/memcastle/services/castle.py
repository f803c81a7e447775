"""The public face of memcastle."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memcastle import __version__
from memcastle.config.load import load_config
from memcastle.config.machine import machine_id
from memcastle.config.settings import Config
from memcastle.model.drawers import Written
from memcastle.model.events import Observer
from memcastle.model.jobs import Job
from memcastle.model.queries import Filter, Hit
from memcastle.model.reconciliation import Reconciliation
from memcastle.model.status import Status
from memcastle.palace.sqlite import SqlitePalace
from memcastle.search import filters, lexical
from memcastle.services import exporting, notes
from memcastle.services.context import Context, read_limit, read_mode
from memcastle.services.drawers import Drawers
from memcastle.services.forgetting import Forgetting
from memcastle.services.hierarchy import Rooms, Wings

if TYPE_CHECKING:
    from memcastle.services.auth import Auth
    from memcastle.services.packages import Packages
    from memcastle.services.registries import Registries
    from memcastle.services.sources import Sources

StrPath = str | os.PathLike[str]


class Castle:
    """One palace, and this machine's sources. Safe to share between threads.

    Settings come from the config file and the environment, unless the arguments override them.
    Every method raises a `MemcastleError` when it cannot do what was asked.
    """

    def __init__(
        self,
        palace: StrPath | None = None,
        *,
        config: StrPath | None = None,
        mode: str | None = None,
        environ: Mapping[str, str] | None = None,
        requested_by: str = "python",
    ) -> None:
        load = partial(
            load_config, Path(config) if config else None, Path(palace) if palace else None, environ
        )
        loaded = load()
        backend = SqlitePalace(loaded.palace_path, machine_id())
        mode = read_mode(mode or loaded.environ.get("MEMCASTLE_MODE", ""))
        self._context = Context(load, loaded, backend, mode, requested_by)
        self.wings = Wings(self._context)
        self.rooms = Rooms(self._context)
        self.drawers = Drawers(self._context)
        self.forgetting = Forgetting(self._context)

    # These groups load on first use, so that a search does not pay for importing them.

    @property
    def sources(self) -> "Sources":
        from memcastle.services.sources import Sources

        return Sources(self._context)

    @property
    def packages(self) -> "Packages":
        from memcastle.services.packages import Packages

        return Packages(self._context)

    @property
    def registries(self) -> "Registries":
        from memcastle.services.registries import Registries

        return Registries(self._context)

    @property
    def auth(self) -> "Auth":
        from memcastle.services.auth import Auth

        return Auth(self._context)

    @property
    def config(self) -> Config:
        """The settings in force. Its attributes are not part of the public API."""
        return self._context.config

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.palace.close()

    def mine(
        self,
        source: str,
        locator: StrPath | None = None,
        options: Mapping[str, str] | None = None,
        *,
        wing: str | None = None,
        full: bool = False,
        dry_run: bool = False,
        yes: bool = False,
        observer: Observer | None = None,
    ) -> Job:
        """Run a source to its end, and return the completed job.

        `full` ignores the cursor. `yes` answers whatever `observer.confirm` would be asked.
        """
        from memcastle.services import mining

        flags = mining.Flags(wing, full, dry_run, yes)
        return mining.mine(
            self._context, source, _text(locator), options or {}, flags, observer or Observer()
        )

    def reconcile(
        self,
        source: str,
        locator: StrPath | None = None,
        options: Mapping[str, str] | None = None,
        *,
        yes: bool = False,
        observer: Observer | None = None,
    ) -> Reconciliation:
        """Compare the palace with a source's origin, and change nothing."""
        from memcastle.services import mining

        return mining.reconcile(
            self._context, source, _text(locator), options or {}, yes, observer or Observer()
        )

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        wing: str | None = None,
        room: str | None = None,
        project: str | None = None,
        source: str | None = None,
        source_kind: str | None = None,
        tags: Sequence[str] = (),
        as_of: datetime | str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        include_historical: bool = False,
    ) -> list[Hit]:
        """The best matches, among current drawers unless a time is given. Any text is a query."""
        valid = filters.valid_span(as_of, since, until, include_historical)
        where = filters.checked(
            Filter(wing, room, project, source, source_kind, tuple(tags), valid, include_historical)
        )
        return lexical.search(self._context.to_read().drawers, query, where, read_limit(limit, 10))

    def note(
        self,
        text: str,
        *,
        wing: str | None = None,
        room: str | None = None,
        folder: StrPath | None = None,
    ) -> Written:
        """Keep text as it is typed, in the project of `folder` (the working directory by default)."""
        return notes.write_note(self._context, text, wing, room, folder)

    def export(self, *, include_historical: bool = False) -> Iterator[dict[str, Any]]:
        """A header, then every drawer, as JSON values that each have a `type`."""
        return exporting.export(self._context.to_read(), include_historical)

    def status(self) -> Status:
        config, store = self._context.config, self._context.palace.info()
        return Status(
            __version__, self._context.mode, str(config.palace_path), str(config.file), store
        )


def _text(locator: StrPath | None) -> str | None:
    return None if locator is None else os.fspath(locator)
