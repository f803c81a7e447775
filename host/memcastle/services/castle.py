"""`Castle`, the public Python API, which every front end calls."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

import memcastle  # As `memcastle.Job`, a type is loaded only if a program asks for the type hints.
from memcastle.config.config import Config
from memcastle.config.live import LiveConfig
from memcastle.config.load import load_config
from memcastle.config.project import project_root
from memcastle.model.changes import Change
from memcastle.model.deferred import Once
from memcastle.model.drawers import Written
from memcastle.model.errors import MemcastleError
from memcastle.model.events import Observer
from memcastle.model.frozen import replace
from memcastle.model.modes import read_mode, stricter
from memcastle.model.queries import Hits
from memcastle.model.status import EmbeddingTest, Finding, Schema, Status
from memcastle.services.context import Context
from memcastle.services.opening import open_palace, open_queue

if TYPE_CHECKING:
    from memcastle.services.automation.miners import Miners
    from memcastle.services.automation.triggers import Triggers
    from memcastle.services.console import DatabaseConsole
    from memcastle.services.graph.graph import EntityGraph
    from memcastle.services.integrations.integrations import Integrations
    from memcastle.services.jobs.background import BackgroundServices
    from memcastle.services.jobs.control import Jobs
    from memcastle.services.memory.diary import Diary
    from memcastle.services.memory.drawers import Drawers
    from memcastle.services.memory.forget import Forgetting
    from memcastle.services.memory.hierarchy import Rooms, Wings
    from memcastle.services.memory.memories import Memories
    from memcastle.services.mining.mine import MineRequest
    from memcastle.services.plugins.plugins import Plugins
    from memcastle.services.pruning.prune import Pruning
    from memcastle.services.reading.summary import Summary
    from memcastle.services.reading.threads import Threads
    from memcastle.services.setup import Setup
    from memcastle.services.sources.auth import Auth
    from memcastle.services.sources.local import Sources
    from memcastle.services.sources.packages import Packages
    from memcastle.services.sources.registries import Registries

StrPath = str | os.PathLike[str]


class Castle:
    """One palace, and this machine's sources. Safe to share between threads.

    Settings come from the config file and the environment, unless the arguments override them. `palace` is the
    palace's folder, `config` is the config file, and `environ` stands in for the environment. `mode` is `full`,
    `read_only` or `disabled`. `requested_by` is recorded with the jobs and drawers that this castle makes. `project`
    is a folder of the project that is being worked on, for checkpoints and `wake_up`.

    Use it in a `with` block, or call `close`. Every method raises a `MemcastleError` when it cannot do what was
    asked. Where a method takes an `observer`, that hears of progress and warnings, and is asked what needs the user's
    consent.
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
        config_file = Path(config) if config else None
        palace_path = Path(palace) if palace else None
        live = LiveConfig(partial(load_config, config_file, palace_path, environ))
        current = live.current
        backend = open_palace(current)
        memory_mode = read_mode(mode or current.environ.get("MEMCASTLE_MODE", ""))
        project_folder = project_root(Path(project), current.folders.home) if project else None
        self._context = Context(
            live=live,
            palace=backend,
            open_queue=Once(partial(open_queue, current, backend)),
            mode=memory_mode,
            requested_by=requested_by,
            project_folder=project_folder,
        )

    def for_client(self, requested_by: str, mode: str = "") -> Self:
        """Return a view of this castle with the limits that a client of REST or MCP has.

        Its mode is no freer than this one's, and it mines only saved miners, default places, `mining.allowed_roots`
        and the project. It shares this castle's palace, so closing one closes both.
        """
        from copy import copy

        self._context.live.refresh()
        client_mode = stricter(self._context.mode, read_mode(mode))
        client = copy(self)
        client._context = replace(self._context, mode=client_mode, requested_by=requested_by, is_client=True)
        return client

    # Groups and methods import their code on first use, so that a command does not pay at start-up for
    # what it does not call.

    @property
    def wings(self) -> Wings:
        """List, create and delete wings."""
        from memcastle.services.memory.hierarchy import Wings

        return Wings(self._context)

    @property
    def rooms(self) -> Rooms:
        """List, create and delete rooms."""
        from memcastle.services.memory.hierarchy import Rooms

        return Rooms(self._context)

    @property
    def drawers(self) -> Drawers:
        """Read, write, replace and delete single drawers, and follow their links."""
        from memcastle.services.memory.drawers import Drawers

        return Drawers(self._context)

    @property
    def forgetting(self) -> Forgetting:
        """Erase drawers, documents and mined sources for good."""
        from memcastle.services.memory.forget import Forgetting

        return Forgetting(self._context)

    @property
    def threads(self) -> Threads:
        """Read a whole conversation, issue or file, and list the newest."""
        from memcastle.services.reading.threads import Threads

        return Threads(self._context)

    @property
    def summary(self) -> Summary:
        """See the palace at a glance: activity by day, projects, sources, tags, and what needs attention."""
        from memcastle.services.reading.summary import Summary

        return Summary(self._context)

    @property
    def memories(self) -> Memories:
        """Write memories, and describe, pin, link, supersede and retract them."""
        from memcastle.services.memory.memories import Memories

        return Memories(self._context)

    @property
    def pruning(self) -> Pruning:
        """Free space by age, source and importance."""
        from memcastle.services.pruning.prune import Pruning

        return Pruning(self._context)

    @property
    def graph(self) -> EntityGraph:
        """Look up entities, and read, assert and correct the facts about them."""
        from memcastle.services.graph.graph import EntityGraph

        return EntityGraph(self._context)

    @property
    def db(self) -> DatabaseConsole:
        """Query the palace's database with read-only SQL."""
        from memcastle.services.console import DatabaseConsole

        return DatabaseConsole(self._context)

    @property
    def sources(self) -> Sources:
        """List, enable and disable the sources on this machine."""
        from memcastle.services.sources.local import Sources

        return Sources(self._context)

    @property
    def packages(self) -> Packages:
        """Search for, install, update and remove sources."""
        from memcastle.services.sources.packages import Packages

        return Packages(self._context)

    @property
    def registries(self) -> Registries:
        """Choose the registries that sources come from, and the keys to trust."""
        from memcastle.services.sources.registries import Registries

        return Registries(self._context)

    @property
    def auth(self) -> Auth:
        """Sign sources in and out."""
        from memcastle.services.sources.auth import Auth

        return Auth(self._context)

    @property
    def jobs(self) -> Jobs:
        """List, wait for, pause, resume, cancel and retry jobs."""
        from memcastle.services.jobs.control import Jobs

        return Jobs(self._context)

    @property
    def miners(self) -> Miners:
        """Save runs under a name, and run them."""
        from memcastle.services.automation.miners import Miners

        return Miners(self._context)

    @property
    def triggers(self) -> Triggers:
        """Say when miners run by themselves."""
        from memcastle.services.automation.triggers import Triggers

        return Triggers(self._context)

    @property
    def diary(self) -> Diary:
        """Write and read an agent's diary."""
        from memcastle.services.memory.diary import Diary

        return Diary(self._context)

    @property
    def plugins(self) -> Plugins:
        """Search for, install, update and uninstall plugins, which bring several sources and integrations at once."""
        from memcastle.services.plugins.plugins import Plugins

        return Plugins(self._context)

    @property
    def integrations(self) -> Integrations:
        """Wire memcastle into coding agents, and take it out again."""
        from memcastle.services.integrations.integrations import Integrations

        return Integrations(self._context)

    @property
    def setup(self) -> Setup:
        """Take the steps of a first run."""
        from memcastle.services.setup import Setup

        return Setup(self, self._context)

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
        """The memory mode: `full`, `read_only` or `disabled`."""
        return self._context.mode

    @property
    def project(self) -> str | None:
        """The name of the project that this castle was told it works in, if any."""
        return self._context.project

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the palace, and the embedding provider that searches have used."""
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
    ) -> memcastle.Job:
        """Run a source to its end, file what it yields, and return the completed job.

        `locator` says what to mine, such as a folder or a repository; without it, the source mines its default place.
        `options` are those that the source declares. `wing` files the documents there, and not in the wing that the
        source chooses. `full` ignores the cursor, and reads everything again. `dry_run` files nothing and records no
        job, and the result says what would change. `yes` answers whatever `observer.confirm` would be asked.

        With `detach`, the job is queued and returned at once. The daemon takes a higher `priority` first.
        """
        from memcastle.services.mining import mine

        asked = self._mine_request(source, locator, options, wing=wing, full=full, dry_run=dry_run, yes=yes)
        return mine.start(self._context, asked, detach, priority, observer)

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
    ) -> list[memcastle.Trigger]:
        """Save a run as a miner with enabled triggers, and return the triggers.

        `watch` adds one that watches its files, and `every` adds one that polls so often, such as `"15m"`. At least
        one must be given. The other arguments are as for `mine`. Triggers fire only while a daemon runs.
        """
        from memcastle.services.automation.keep_fresh import keep_fresh

        asked = self._mine_request(source, locator, options, wing=wing, yes=yes)
        return keep_fresh(self._context, asked, watch, every, observer or Observer())

    def reconcile(
        self,
        source: str,
        locator: StrPath | None = None,
        options: Mapping[str, str] | None = None,
        *,
        yes: bool = False,
        observer: Observer | None = None,
    ) -> memcastle.Reconciliation:
        """Compare the palace with a source's origin, and change nothing. The arguments are as for `mine`."""
        from memcastle.services.mining import mine

        asked = self._mine_request(source, locator, options, dry_run=True, yes=yes)
        return mine.reconcile(self._context, asked, observer or Observer())

    def _mine_request(
        self, source: str, locator: StrPath | None, options: Mapping[str, str] | None, **flags: Any
    ) -> MineRequest:
        """Return the request for a run. A client's is limited to what clients may mine."""
        from memcastle.services.mining.mine import MineRequest

        if locator is not None:
            locator = os.fspath(locator)
        asked = MineRequest(source, locator, options or {}, **flags)
        if not self._context.is_client:
            return asked

        from memcastle.services.client_limits import limit_to_allowed

        # The mode is checked before the place.
        if asked.dry_run:
            self._context.readable_palace()
        else:
            self._context.writable_palace()
        return limit_to_allowed(self._context, asked)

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
        happened_since: datetime | str | None = None,
        happened_before: datetime | str | None = None,
        file: str | None = None,
        command: str | None = None,
        branch: str | None = None,
        memories: bool = False,
        as_of: datetime | str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        include_historical: bool = False,
        where: Mapping[str, object] | None = None,
        prefer_project: str | None = None,
        ranking: str = "auto",
        sort: str = "relevance",
        profile: str | None = None,
        expand: bool = False,
        cursor: str | None = None,
    ) -> Hits:
        """Return a page of the best matches, among current drawers unless a time is given.

        Any text is a query, and a phrase in double quotes must be there as it stands. `wing`, `room`, `project`,
        `source` and `source_kind` narrow the search. A hit has all of the `tags`, and the metadata in `where`, whose
        nested keys have dots. `memories` keeps only what `castle.memories` lists. `prefer_project` ranks a project's
        hits higher, and leaves out no others.

        `happened_since` and `happened_before` are about when a thing was said or written, in this computer's time
        zone. Each is a `datetime`, a date, or a phrase such as `7d` or `last week`. `file` keeps that file and the work
        that read or edited it, `command` the work that ran a command with that text, and `branch` the work on it.

        `as_of` searches what was current at one time, and `since` and `until` what was current within a span. A time
        is a `datetime`, `YYYY-MM-DD` or RFC 3339. `include_historical` searches replaced text too.

        `ranking` is `auto`, `lexical`, `static`, `semantic` or `hybrid`, and `profile` names the embedding profile
        whose vectors count. `sort="time"` puts the newest of the good matches first. `expand` appends what the hits
        are linked to or share entities with. `cursor` is the `next_cursor` of the page before.
        """
        # This comes first, while the parameters are the only locals. Each is a field of `SearchRequest`.
        arguments = {name: value for name, value in locals().items() if name != "self"}
        from memcastle.search.request import SearchRequest
        from memcastle.services.searching.search import search

        return search(self._context, SearchRequest(**arguments))

    def embed(
        self,
        *,
        profile: str | None = None,
        wing: str | None = None,
        refresh: str = "missing",
        detach: bool = False,
        observer: Observer | None = None,
    ) -> memcastle.Job:
        """Give vectors to the drawers that lack them, in `wing` or everywhere, and return the completed job.

        `profile` names the embedding profile. Without it the default embeds them, except those of a miner that has a
        profile of its own, which get a further job. `refresh="stale"` first deletes the vectors that belong to no
        profile, and `"all"` this one's too. With `detach`, the job is queued and returned at once.
        """
        from memcastle.services.memory import embed

        return embed.embed(self._context, profile, wing, refresh, detach, observer or Observer())

    def embed_test(
        self, text: str | None = None, *, profile: str | None = None, observer: Observer | None = None
    ) -> EmbeddingTest:
        """Have a profile's provider embed one text, and raise unless the vector is finite and of the right size.

        Nothing is stored, but a local model is fetched if it is not here yet.
        """
        from memcastle.services.memory import embed

        return embed.try_profile(self._context, profile, text, observer or Observer())

    def extract(
        self,
        *,
        wing: str | None = None,
        project: str | None = None,
        refresh: bool = False,
        detach: bool = False,
        observer: Observer | None = None,
    ) -> memcastle.Job:
        """Find the entities and facts in the drawers that are still unread, and return the completed job.

        `refresh` first deletes what was found in them before, so that all are read again. With `detach`, the job is
        queued and returned at once.
        """
        from memcastle.services.graph.extract import extract

        return extract(self._context, wing, project, observer or Observer(), refresh=refresh, detach=detach)

    def extract_pending(self) -> str | None:
        """Have the built-in extractor read the unread drawers, if they are few and the mode allows writing.

        Otherwise, return a notice that says how many are unread.
        """
        from memcastle.services.graph.catch_up import catch_up

        return catch_up(self._context)

    def note(
        self, text: str, *, wing: str | None = None, room: str | None = None, folder: StrPath | None = None
    ) -> Written:
        """Save text as it is typed, in the project of `folder` (the working directory by default).

        Unless they are given, the wing and the room come from `MEMCASTLE_WING` and `MEMCASTLE_ROOM`, or else from the
        project file. Failing both, they are the folder's name and `notes`.
        """
        from memcastle.services.memory import notes

        return notes.write_note(self._context, text, wing, room, folder)

    def export(self, *, include_historical: bool = False) -> Generator[dict[str, Any], None, None]:
        """Yield the palace as JSON values with a `type`: a header, every drawer, then all else that `import_` needs.

        Replaced and deleted text is left out, unless `include_historical` is set.
        """
        from memcastle.services.transfer import export

        self._context.readable_palace()  # Refuses now, and not at the first value.
        return export.export(self._context, include_historical)

    def export_markdown(
        self, folder: StrPath, *, include_historical: bool = False, by_thread: bool = False
    ) -> memcastle.Exported:
        """Write the palace into a new or empty folder, as Markdown files with frontmatter.

        The files are for people to read, and cannot be imported. `include_historical` adds earlier versions. There is a
        file for each document or, with `by_thread`, for each conversation or issue.
        """
        from memcastle.services.transfer.markdown_export import export_markdown

        path = Path(self.config.folders.expand(os.fspath(folder))).absolute()
        return export_markdown(self._context, path, include_historical, by_thread)

    def export_markdown_zip(
        self, *, include_historical: bool = False, by_thread: bool = False
    ) -> Generator[bytes, None, None]:
        """Yield the pieces of a ZIP file that holds what `export_markdown` writes."""
        from memcastle.services.transfer.markdown_export import export_markdown_zip

        self._context.readable_palace()  # Refuses now, and not at the first piece.
        return export_markdown_zip(self._context, include_historical, by_thread)

    def import_(self, export: IO[bytes] | Iterable[Mapping[str, Any]]) -> memcastle.Imported:
        """Add an export to the palace, from a binary file or as `export` yields it.

        Either all of it is imported, or nothing is.
        """
        from memcastle.services.transfer.import_ import import_

        return import_(self._context, export)

    def move(
        self,
        old: StrPath,
        new: StrPath,
        *,
        from_machine: str | None = None,
        dry_run: bool = False,
        yes: bool = False,
        observer: Observer | None = None,
    ) -> memcastle.Moved:
        """Tell the palace, the miners and the triggers that the folder or file `old` is now at `new`.

        Documents keep their ids and history. `from_machine` names the machine of a shared palace that `old` was on.
        `yes` agrees to merge documents where `observer.confirm` would be asked.
        """
        from memcastle.services.mining.move import move

        paths = (os.fspath(old), os.fspath(new))
        return move(self._context, *paths, from_machine, dry_run=dry_run, yes=yes, observer=observer or Observer())

    def audit(self) -> memcastle.Job:
        """Check all that is derived from the texts, and return the completed job. Its result has the `findings`."""
        from memcastle.services.health import repair

        return repair.audit(self._context)

    def repair(self, *, apply: bool = False, redact: bool = False) -> memcastle.Job:
        """Rebuild all that is derived from the texts, and return the completed job.

        Without `apply`, it changes nothing and only says what is wrong. `redact` also redacts all history by today's
        rules.
        """
        from memcastle.services.health import repair

        return repair.repair(self._context, apply, redact)

    def migrate(self, *, check: bool = False) -> Schema:
        """Bring the palace's schema up to date or, with `check`, only say what is pending."""
        if not check:
            self._context.writable_palace().migrate()
        return self._context.palace.schema()

    def checkpoint(self, payload: Mapping[str, Any] | str, *, emergency: bool = False) -> memcastle.Job:
        """Save what an agent wants to remember, all or nothing, and return the completed job.

        `payload` is `{"items": [{"destination": …, "content": …}]}`, as a mapping or as JSON text. A destination is
        `preference`, `project`, `diary` or `general`. An item may also have `tags`, `source`, `wing`, `name`,
        `project` and `fact`. `emergency` marks it as a last-moment save.
        """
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
    ) -> memcastle.WakeUp:
        """Return what an agent should know as it starts: the newest checkpoints, notes and conversations.

        Given `agent_identity` and `wing`, it also has the agent's last diary entry there. `project` is this castle's
        by default. There are up to `max_items` of each kind, and a text that would pass `max_bytes` in all is left
        out whole.
        """
        from memcastle.services.memory.wake_up import wake_up

        return wake_up(self._context, agent_identity, wing, project, max_items, max_bytes)

    def digest(self, project: str | None = None, *, everyone: bool = False) -> memcastle.Digest:
        """Return a project's current state: its pinned memories, decisions, open contradictions and recent threads.

        `project` is this castle's by default. Text that others than the user and their agents wrote is left out,
        unless `everyone` is set. `Digest.markdown` makes a page of it.
        """
        from memcastle.services.memory.digest import digest

        return digest(self._context, project, everyone)

    def changes(self, after: int | None = None) -> tuple[list[Change], int]:
        """Return what any process has changed `after` a position, and the position to ask from next.

        Call it without a position to get the current one. Only the last few changes are kept, so a caller that has
        fallen behind gets a single change of the kind `resync`.
        """
        changes = self._context.readable_palace().changes
        if after is None:
            return [], changes.latest()
        return changes.after(after)

    def unattended(self) -> BackgroundServices:
        """Return the services that a daemon or a worker runs. Not part of the public API."""
        from memcastle.services.jobs.background import BackgroundServices

        return BackgroundServices(self._context)

    def status(self) -> Status:
        """Return what the palace holds, the state of its jobs and its daemon, and any problems."""
        from memcastle.services.health.status import status

        return status(self._context)

    def doctor(self) -> list[Finding]:
        """Check the config, the palace, sources, credentials, miners and the daemon, and change nothing."""
        from memcastle.services.health.doctor import diagnose

        return diagnose(self._context)
