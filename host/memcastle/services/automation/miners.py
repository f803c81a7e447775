"""Saved runs: `[[miners]]` in the config."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memcastle.automation import miners
from memcastle.automation.miners import Miner
from memcastle.automation.scope import broadened
from memcastle.catalog import places
from memcastle.catalog.auth.accounts import Accounts
from memcastle.catalog.auth.references import bind
from memcastle.catalog.catalog import Catalog
from memcastle.catalog.requests import typed_option
from memcastle.config.automation import MinerEntry
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.model.errors import Conflict
from memcastle.model.events import Observer
from memcastle.model.jobs import Job
from memcastle.model.serial import Result
from memcastle.services.automation import entries
from memcastle.services.automation.entries import Reloaded
from memcastle.services.context import Context
from memcastle.services.mining import mine
from memcastle.services.mining.consent import consent_to_places


@dataclass(frozen=True, slots=True)
class SavedMiner(Result):
    miner: Miner
    created: bool
    changed: bool
    identity_changed: bool
    """Its source or its locator is another, so its next run starts from the beginning."""


class Miners:
    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self) -> Sequence[Miner]:
        saved = [*self._context.live.refresh().automation.miners.values()]
        return miners.describe(saved, self._context.catalog, self._context.readable_palace())

    def overview(self) -> dict[str, Any]:
        """The list, with what there is to say of the file that it comes from."""
        return {"miners": self.list(), **entries.about_file(self._context)}

    def get(self, name: str) -> Miner:
        self._context.readable_palace()
        return self._describe(name)

    def set(
        self,
        name: str,
        *,
        source: str | None = None,
        locator: str | None = None,
        wing: str | None = None,
        enabled: bool | None = None,
        credential: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
        unset_options: Sequence[str] = (),
        unset: Sequence[str] = (),
        allow_broaden: bool = False,
        yes: bool = False,
        observer: Observer | None = None,
    ) -> SavedMiner:
        """Create a miner, or change what is given. `credential` is `{"type": "env", "name": …}`,
        `{"type": "file", "path": …}` or `{"type": "oauth"}`."""
        with entries.editing(self._context) as editor:
            old, before = editor.automation.miners.get(name), editor.written("miners", name)
            values: dict[str, Any] = {"name": name} | entries.without(
                "miners", before, unset, ("locator", "wing", "credential")
            )
            given = {"source": source, "locator": locator, "wing": wing, "credential": credential}
            values |= {key: value for key, value in given.items() if value is not None}
            if enabled is not None and enabled != values.get("enabled", True):
                values["enabled"] = enabled
            saved = values.get("options", {})
            values["options"] = entries.without("miners", saved, unset_options, [*saved]) | dict(options or {})
            if old and source not in (None, old.source) and not credential and "credential" in values:
                raise entries.refused(
                    "miners",
                    f"the credential of {name} was given to {old.source}, not to {source}",
                    "Name it again if that source may have it, or add `--unset credential`.",
                )
            editor.put("miners", absolute(values, editor.catalog, locator, options or {}))
            new, catalog = editor.automation.miners[name], editor.catalog
            if old and not allow_broaden:
                refuse_broadening(old, new, catalog)
            if new.enabled:
                request = miners.check_request(new, catalog)
                consent_to_places(self._context, catalog.get(new.source), request, yes, observer or Observer())
            if credential and new.credential and new.source in catalog.names():
                accounts = Accounts(catalog, catalog.get(new.source))
                account, _ = accounts.take_account(new.options)
                bind(accounts, account, new.credential, catalog.config, anew=True)
        has_moved = old is not None and (old.source, old.locator) != (new.source, new.locator)
        return SavedMiner(self._describe(name), old is None, old != new, has_moved)

    def enable(self, name: str, *, yes: bool = False, observer: Observer | None = None) -> Miner:
        return self.set(self._entry(name).name, enabled=True, yes=yes, observer=observer).miner

    def disable(self, name: str) -> Miner:
        return self.set(self._entry(name).name, enabled=False).miner

    def remove(self, name: str) -> Sequence[str]:
        """With its triggers, whose names are returned. What it has filed stays."""
        with entries.editing(self._context) as editor:
            entries.named("miners", editor.automation, name)
            triggers = [each.name for each in editor.automation.triggers.values() if each.miner == name]
            for trigger in triggers:
                editor.remove("triggers", trigger)
            editor.remove("miners", name)
        for trigger in triggers:
            entries.reset_trigger(self._context, trigger)
        return triggers

    def reload(self) -> Reloaded:
        return entries.reload(self._context, "miners")

    def run(
        self,
        name: str,
        options: Mapping[str, str] | None = None,
        *,
        full: bool = False,
        allow_broaden: bool = False,
        yes: bool = False,
        detach: bool = False,
        priority: int = 0,
        observer: Observer | None = None,
    ) -> Job:
        """As `Castle.mine` does. `options` override the saved ones for this run."""
        self._context.writable_palace()
        mine_request = self.request_for(
            name, options or {}, full=full, allow_broaden=allow_broaden, yes=yes, queued=detach
        )
        return mine.start(self._context, mine_request, detach, priority, observer)

    def request_for(
        self,
        name: str,
        options: Mapping[str, str],
        *,
        full: bool,
        allow_broaden: bool = False,
        yes: bool = False,
        queued: bool = False,
    ) -> mine.MineRequest:
        """Not part of the public API."""
        saved, catalog = self._entry(name), self._context.catalog
        if not saved.enabled:
            message = f"the miner {name} is disabled"
            raise Conflict("miner::disabled", message, f"Run `memcastle miner enable {name}`.")
        # A daemon takes a queued run, and has variables of its own.
        daemon = DaemonFolder.of(catalog.config).live() if queued else None
        is_ours = daemon is None or daemon.pid == os.getpid()
        if fault := miners.find_problem(saved, catalog, with_credential=is_ours):
            raise Conflict("miner::not_runnable", f"the miner {name} cannot run: {fault.message}", fault.help)
        typed = absolute({"source": saved.source, "options": options}, catalog, None, options)
        miner = saved.model_copy(update={"options": saved.options | typed.get("options", {})})
        if not allow_broaden:
            refuse_broadening(saved, miner, catalog)
        return mine.MineRequest(miner.source, miner.locator, miner.options, miner.wing, full, yes, name)

    def _entry(self, name: str) -> MinerEntry:
        entry: MinerEntry = entries.named("miners", self._context.live.refresh().automation, name)
        return entry

    def _describe(self, name: str) -> Miner:
        entry = self._entry(name)
        return miners.describe([entry], self._context.catalog, self._context.palace)[0]


def absolute(
    values: dict[str, Any], catalog: Catalog, locator: str | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Paths that were just given are saved whole, since a daemon has another working directory."""
    values, config = dict(values), catalog.config
    if values.get("source") in catalog.names():
        manifest = catalog.get(values["source"]).manifest
        if locator and manifest.reads_locator:
            values["locator"] = places.canonical(locator, config)
        for key, option in manifest.options.items():
            if option.type == "path" and isinstance(given := options.get(key), str | list):
                text = ",".join(map(str, given)) if isinstance(given, list) else given
                values["options"] = {**values["options"], key: typed_option(manifest, key, text, config)}
    return {key: value for key, value in values.items() if value != {} or key != "options"}


def refuse_broadening(
    old: MinerEntry, new: MinerEntry, catalog: Catalog, way_out: str = "Add --allow-broaden if you mean it."
) -> None:
    if wider := broadened(old, new, catalog):
        changed = " and ".join(f"`{key}`" for key in wider)
        message = f"with that {changed}, {new.name} could mine more than it does now"
        raise Conflict("miner::scope_broadened", message, way_out)
