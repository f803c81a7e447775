"""What runs a miner unasked: `[[triggers]]` in the config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from memcastle.automation import triggers
from memcastle.automation.miners import RunHistory
from memcastle.automation.triggers import OWN_KEYS, Trigger
from memcastle.catalog import places
from memcastle.config.automation import TriggerEntry, WatchTrigger
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.model.errors import Conflict
from memcastle.model.firings import Fired, TriggerState
from memcastle.model.serial import Result
from memcastle.services.automation import entries
from memcastle.services.automation.entries import Reloaded
from memcastle.services.automation.miners import Miners
from memcastle.services.context import Context


@dataclass(frozen=True, slots=True)
class SavedTrigger(Result):
    trigger: Trigger
    created: bool
    changed: bool


class Triggers:
    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self) -> Sequence[Trigger]:
        self._context.readable_palace()
        return self._describe([*self._context.live.refresh().automation.triggers.values()])

    def overview(self) -> dict[str, Any]:
        """The list, with what there is to say of the config file and the webhook listener."""
        listed, config = self.list(), self._context.config
        settings, daemon = config.settings.webhook, DaemonFolder.of(config).live()
        webhook = {"enabled": settings.enable, **settings.model_dump(include={"bind", "port", "allow_remote"})}
        webhook["listening"] = daemon and daemon.webhook_addr
        return {"triggers": listed, **entries.about_file(self._context), "webhook": webhook}

    def get(self, name: str) -> Trigger:
        self._context.readable_palace()
        return self._describe([self._entry(name)])[0]

    def set(
        self,
        name: str,
        *,
        miner: str | None = None,
        type: str | None = None,
        enabled: bool | None = None,
        credential: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
        unset_settings: Sequence[str] = (),
        unset: Sequence[str] = (),
    ) -> SavedTrigger:
        """Create a trigger, disabled unless `enabled`, or change what is given. Another `type`
        starts without the old one's settings."""
        settings = dict(settings or {})
        if own := settings.keys() & {*OWN_KEYS}:
            raise entries.refused("triggers", f"`{own.pop()}` is not a setting")
        if isinstance(path := settings.get("path"), str) and path.strip():
            settings["path"] = places.canonical(path, self._context.config)
        with entries.editing(self._context) as editor:
            old, values = editor.automation.triggers.get(name), editor.written("triggers", name)
            if old and type and type.strip().lower() != old.type:
                values = {key: values[key] for key in ("name", "miner", "enabled") if key in values}
            values = entries.without("triggers", values, unset, ["credential"])
            values = entries.without("triggers", values, unset_settings, sorted(values.keys() - {*OWN_KEYS}))
            given = {"name": name, "miner": miner, "type": type, "enabled": enabled, "credential": credential}
            values |= {key: value for key, value in given.items() if value is not None}
            editor.put("triggers", values | _plain(settings))
            check_edit(new := editor.automation.triggers[name], old, editor)
        if not new.enabled and (firing := self._context.firing()).states([name]):
            firing.change(name, lambda state: replace(state, plan=""))
        return SavedTrigger(self._describe([new])[0], old is None, old != new)

    def enable(self, name: str) -> Trigger:
        return self.set(self._entry(name).name, enabled=True).trigger

    def disable(self, name: str) -> Trigger:
        return self.set(self._entry(name).name, enabled=False).trigger

    def remove(self, name: str) -> None:
        with entries.editing(self._context) as editor:
            entries.named("triggers", editor.automation, name)
            editor.remove("triggers", name)
        entries.reset_trigger(self._context, name)

    def reload(self) -> Reloaded:
        return entries.reload(self._context, "triggers")

    def fire(self, name: str) -> Fired:
        """Queue its miner, as the trigger itself would."""
        self._context.writable_palace()
        trigger = self._entry(name)
        if not trigger.enabled:
            message = f"the trigger {name} is disabled"
            raise Conflict("trigger::disabled", message, f"Run `memcastle trigger enable {name}`.")
        Miners(self._context).request_for(trigger.miner, {}, full=False, queued=True)  # Raises if it cannot run.
        return self._context.firing().fire(name)

    def _entry(self, name: str) -> TriggerEntry:
        entry: TriggerEntry = entries.named("triggers", self._context.live.refresh().automation, name)
        return entry

    def _describe(self, saved: Sequence[TriggerEntry]) -> Sequence[Trigger]:
        palace, catalog = self._context.palace, self._context.catalog
        states = self._context.firing().states(each.name for each in saved)
        daemon = DaemonFolder.of(catalog.config).live()
        return [
            triggers.describe(
                each,
                catalog,
                states.get(each.name, TriggerState()),
                RunHistory.of(palace.jobs, each.miner),
                daemon,
                datetime.now(UTC),
            )
            for each in saved
        ]


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    for key, value in settings.items():
        if not isinstance(value, str | bool | int):
            raise entries.refused("triggers", f"the setting {key!r} must be text, or true or false")
    return settings


def check_edit(new: TriggerEntry, old: TriggerEntry | None, editor: entries.Editor) -> None:
    """Turning a trigger off is never refused."""
    if old and old.model_copy(update={"enabled": False}) == new:
        return
    if error := editor.automation.bad_schedules.get(new.name):
        raise error
    entries.named("miners", editor.automation, new.miner)
    if new.enabled:
        triggers.check_sound(new, editor.catalog)
        if isinstance(new, WatchTrigger):
            triggers.watched_paths(new, editor.catalog)
