"""The public face of memcastle."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

from memcastle.config.config import Config
from memcastle.config.live import LiveConfig
from memcastle.config.load import load_config
from memcastle.config.project import project_root
from memcastle.model.changes import Change
from memcastle.model.drawers import Written
from memcastle.model.errors import MemcastleError
from memcastle.model.events import Observer
from memcastle.model.jobs import Job
from memcastle.model.modes import read_mode, stricter
from memcastle.model.queries import Hits
from memcastle.model.reconciliation import Reconciliation
from memcastle.model.status import Finding, Schema, Status
from memcastle.services.context import Context
from memcastle.services.memory import notes
from memcastle.services.memory.drawers import Drawers
from memcastle.services.memory.forget import Forgetting
from memcastle.services.memory.hierarchy import Rooms, Wings
from memcastle.services.opening import open_palace, open_queue

if TYPE_CHECKING:
    from memcastle.automation.triggers import Trigger
    from memcastle.model.records import Imported
    from memcastle.services.automation.miners import Miners
    from memcastle.services.automation.triggers import Triggers
    from memcastle.services.jobs.background import BackgroundServices
    from memcastle.services.jobs.control import Jobs
    from memcastle.services.memory.diary import Diary
    from memcastle.services.memory.wake_up import WakeUp
    from memcastle.services.mining.mine import MineRequest
    from memcastle.services.setup import Setup
    from memcastle.services.sources.auth import Auth
    from memcastle.services.sources.local import Sources
    from memcastle.services.sources.packages import Packages
    from memcastle.services.sources.registries import Registries
    from memcastle.services.transfer.markdown_export import Exported

StrPath = str | os.PathLike[str]


class Castle:
    """One palace, and this machine's sources. Safe to share between threads.

    Settings come from the config file and the environment, unless the arguments override them.
    `project` is a folder of the project that is being worked on, for checkpoints and `wake_up`.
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
        project: StrPath | None = None,
    ) -> None:
        load = partial(load_config, Path(config) if config else None, Path(palace) if palace else None, environ)
        config_now = (live := LiveConfig(load)).current
        backend = open_palace(config_now)
        mode = read_mode(mode or config_now.environ.get("MEMCASTLE_MODE", ""))
        folder = project_root(Path(project), config_now.folders.home) if project else None
        self._context = Context(live, backend, open_queue(config_now, backend), mode, requested_by, folder)

    def for_client(self, requested_by: str, mode: str = "") -> Self:
        """The same castle as a client of REST or MCP has it: in a mode no freer than this one's,
        and mining only saved miners, default places, `mining.allowed_roots` and the project."""
        self._context.live.refresh()
        client, limit = copy(self), stricter(self._context.mode, read_mode(mode))
        client._context = replace(self._context, mode=limit, requested_by=requested_by, is_client=True)
        return client

    @property
    def wings(self) -> Wings:
        return Wings(self._context)

    @property
    def rooms(self) -> Rooms:
        return Rooms(self._context)

    @property
    def drawers(self) -> Drawers:
        return Drawers(self._context)

    @property
    def forgetting(self) -> Forgetting:
        return Forgetting(self._context)

    # These groups load on first use, so that a search does not pay for importing them.

    @property
    def sources(self) -> "Sources":
        from memcastle.services.sources.local import Sources

        return Sources(self._context)

    @property
    def packages(self) -> "Packages":
        from memcastle.services.sources.packages import Packages

        return Packages(self._context)

    @property
    def registries(self) -> "Registries":
        from memcastle.services.sources.registries import Registries

        return Registries(self._context)

    @property
    def auth(self) -> "Auth":
        from memcastle.services.sources.auth import Auth

        return Auth(self._context)

    @property
    def jobs(self) -> "Jobs":
        from memcastle.services.jobs.control import Jobs

        return Jobs(self._context)

    @property
    def miners(self) -> "Miners":
        from memcastle.services.automation.miners import Miners

        return Miners(self._context)

    @property
    def triggers(self) -> "Triggers":
        from memcastle.services.automation.triggers import Triggers

        return Triggers(self._context)

    @property
    def diary(self) -> "Diary":
        from memcastle.services.memory.diary import Diary

        return Diary(self._context)

    @property
    def setup(self) -> "Setup":
        from memcastle.services.setup import Setup

        return Setup(self)

    @property
    def config(self) -> Config:
        """The settings in force. Its attributes are not part of the public API."""
        return self._context.config

    @property
    def config_error(self) -> MemcastleError | None:
        """Why the last edit of the config file is not in force, if it is not."""
        return self._context.live.error

    @property
    def mode(self) -> str:
        return self._context.mode

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.queries.close()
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
        detach: bool = False,
        priority: int = 0,
        observer: Observer | None = None,
    ) -> Job:
        """Run a source to its end, and return the completed job; or with `detach`, queue it for the
        daemon, which takes higher priorities first.

        `full` ignores the cursor. `yes` answers whatever `observer.confirm` would be asked.
        """
        from memcastle.services.mining import mine

        mine_request = self._mine_request(source, locator, options, wing=wing, full=full, dry_run=dry_run, yes=yes)
        return mine.start(self._context, mine_request, detach, priority, observer)

    def keep_fresh(
        self,
        source: str,
        locator: StrPath | None = None,
        options: Mapping[str, str] | None = None,
        *,
        watch: bool = False,
        every: str | None = None,
        wing: str | None = None,
        yes: bool = False,
        observer: Observer | None = None,
    ) -> "list[Trigger]":
        """Save a miner with enabled triggers: one to `watch` its files, one to poll `every` so often."""
        from memcastle.services.automation.keep_fresh import keep_fresh

        mine_request = self._mine_request(source, locator, options, wing=wing, yes=yes)
        return keep_fresh(self._context, mine_request, watch, every, observer or Observer())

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
        from memcastle.services.mining import mine

        mine_request = self._mine_request(source, locator, options, dry_run=True, yes=yes)
        return mine.reconcile(self._context, mine_request, observer or Observer())

    def _mine_request(
        self, source: str, locator: StrPath | None, options: Mapping[str, str] | None, **flags: Any
    ) -> "MineRequest":
        from memcastle.services.mining.mine import MineRequest

        mine_request = MineRequest(source, None if locator is None else os.fspath(locator), options or {}, **flags)
        if not self._context.is_client:
            return mine_request
        from memcastle.services.client_limits import limit_to_allowed

        (self._context.readable_palace if mine_request.dry_run else self._context.writable_palace)()
        return limit_to_allowed(self._context, mine_request)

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
        where: Mapping[str, object] | None = None,
        ranking: str = "auto",
        expand: bool = False,
        cursor: str | None = None,
    ) -> Hits:
        """Return the best matches, among current drawers unless a time is given. Any text is a query.

        `where` is about metadata, by dotted keys. `ranking` is `auto`, `lexical`, `semantic` or `hybrid`. `expand`
        appends what the hits are linked to. `cursor` is the `next_cursor` of the page before.
        """
        arguments = {name: value for name, value in locals().items() if name != "self"}
        from memcastle.search.request import SearchRequest
        from memcastle.services.memory.search import search

        return search(self._context, SearchRequest(**arguments))

    def embed(
        self,
        *,
        wing: str | None = None,
        refresh: str = "missing",
        detach: bool = False,
        observer: Observer | None = None,
    ) -> Job:
        """Give vectors to the drawers that lack them. `refresh="stale"` first deletes those of other
        models, and `"all"` this one's too."""
        from memcastle.services.memory import embed

        return embed.embed(self._context, wing, refresh, detach, observer or Observer())

    def note(
        self, text: str, *, wing: str | None = None, room: str | None = None, folder: StrPath | None = None
    ) -> Written:
        """Keep text as it is typed, in the project of `folder` (the working directory by default)."""
        return notes.write_note(self._context, text, wing, room, folder)

    def export(self, *, include_historical: bool = False) -> Iterator[dict[str, Any]]:
        """A header, every drawer, then all else that `import_` needs, as JSON values with a `type`."""
        from memcastle.services.transfer import export

        self._context.readable_palace()  # Refuses now, and not at the first value.
        return export.export(self._context, include_historical)

    def export_markdown(self, folder: StrPath, *, include_historical: bool = False) -> "Exported":
        """Write plain files with frontmatter into a new or empty folder."""
        from memcastle.services.transfer.markdown_export import export_markdown

        path = Path(self.config.folders.expand(os.fspath(folder))).absolute()
        return export_markdown(self._context.readable_palace(), path, include_historical)

    def import_(self, export: IO[bytes] | Iterable[Mapping[str, Any]]) -> "Imported":
        """Add an export, from a binary file or as `export` yields it: all of it, or nothing."""
        from memcastle.services.transfer.import_ import import_

        return import_(self._context, export)

    def audit(self) -> Job:
        """Check all that is derived from the texts. The job's result has the `findings`."""
        from memcastle.services.health import repair

        return repair.audit(self._context)

    def repair(self, *, apply: bool = False, redact: bool = False) -> Job:
        """Rebuild all that is derived and, with `redact`, redact all history by today's rules.
        Without `apply`, only say what is wrong."""
        from memcastle.services.health import repair

        return repair.repair(self._context, apply, redact)

    def migrate(self, *, check: bool = False) -> Schema:
        """Bring the palace's schema up to date or, with `check`, only say what is pending."""
        if not check:
            self._context.writable_palace().migrate()
        return self._context.palace.schema()

    def checkpoint(self, payload: Mapping[str, Any] | str, *, emergency: bool = False) -> Job:
        """Save an agent's `{"items": [{"destination", "content", …}]}`, and return the completed job."""
        from memcastle.services.memory.checkpoints import checkpoint

        return checkpoint(self._context, payload, emergency)

    def wake_up(
        self,
        agent_identity: str | None = None,
        *,
        wing: str | None = None,
        project: str | None = None,
        max_items: int = 10,
        max_bytes: int = 8_192,
    ) -> "WakeUp":
        """The agent's last diary entry in `wing`, and the newest checkpoints, notes and conversations.
        Up to `max_items` of each; a text that would pass `max_bytes` in all is left out whole."""
        from memcastle.services.memory.wake_up import wake_up

        return wake_up(self._context, agent_identity, wing, project, max_items, max_bytes)

    def changes(self, after: int | None = None) -> tuple[list[Change], int]:
        """What any process has changed since a position, and the position to ask from next."""
        changes = self._context.readable_palace().changes
        return ([], changes.latest()) if after is None else changes.after(after)

    def unattended(self) -> "BackgroundServices":
        """What a daemon is made of. Not part of the public API."""
        from memcastle.services.jobs.background import BackgroundServices

        return BackgroundServices(self._context)

    def status(self) -> Status:
        from memcastle.services.health.status import status

        return status(self._context)

    def doctor(self) -> list[Finding]:
        from memcastle.services.health.doctor import examine

        return examine(self._context)
