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
from memcastle.services import entries
from memcastle.services.automation.miners import Miners
from memcastle.services.context import Context
from memcastle.services.entries import Reloaded


@dataclass(frozen=True, slots=True)
class SavedTrigger(Result):
    """A trigger as `Triggers.set` has saved it, and what that changed."""

    trigger: Trigger
    created: bool
    changed: bool
    """It is new, or differs from what was saved before."""


class Triggers:
    """The triggers in the config file. While a daemon runs, each enabled one queues its miner when it is due."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self) -> Sequence[Trigger]:
        """Return every trigger, with its state."""
        self._context.readable_palace()
        saved = self._context.live.refresh().automation.triggers
        return self._describe(list(saved.values()))

    def overview(self) -> dict[str, Any]:
        """Return the list as `triggers`, with the `config_file`, any `error` in it, and the `webhook` listener."""
        listed = self.list()
        config = self._context.config
        settings = config.settings.webhook
        daemon = DaemonFolder.of(config).live()
        webhook = {
            "enabled": settings.enable,
            "bind": settings.bind,
            "port": settings.port,
            "allow_remote": settings.allow_remote,
            "listening": daemon.webhook_addr if daemon else None,
        }
        return {"triggers": listed, **entries.config_file_status(self._context), "webhook": webhook}

    def get(self, name: str) -> Trigger:
        """Return a trigger with its state, or raise `NotFound`."""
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
        """Create a trigger, or change what is given.

        A new one needs a `miner` and a `type`, and is disabled unless `enabled` is set. The type is `schedule`,
        `poll`, `watch` or `webhook`. `settings` are that type's, such as `{"every": "15m"}`, and are added to the
        saved ones. Another `type` starts without the old one's settings.

        `credential` says where a webhook's secret is: `{"type": "env", "name": …}` or `{"type": "file", "path": …}`.
        `unset_settings` names settings to remove, and `unset` may name `credential`.
        """
        settings = dict(settings or {})
        reserved = settings.keys() & set(OWN_KEYS)
        if reserved:
            raise entries.invalid_entry("triggers", f"`{reserved.pop()}` is not a setting")
        path = settings.get("path")
        if isinstance(path, str) and path.strip():
            settings["path"] = places.canonical(path, self._context.config)

        with entries.editing(self._context) as editor:
            old = editor.automation.triggers.get(name)
            values = editor.written("triggers", name)
            if old and type and type.strip().lower() != old.type:
                values = {key: values[key] for key in ("name", "miner", "enabled") if key in values}
            values = entries.without_keys("triggers", values, unset, ["credential"])
            saved_settings = sorted(values.keys() - set(OWN_KEYS))
            values = entries.without_keys("triggers", values, unset_settings, saved_settings)
            given = {"name": name, "miner": miner, "type": type, "enabled": enabled, "credential": credential}
            values |= {key: value for key, value in given.items() if value is not None}
            _check_setting_types(settings)
            editor.put("triggers", values | settings)
            new = editor.automation.triggers[name]
            check_edit(new, old, editor)

        if not new.enabled:
            self._clear_plan(name)
        return SavedTrigger(self._describe([new])[0], created=old is None, changed=old != new)

    def enable(self, name: str) -> Trigger:
        """Enable a trigger, and return it. Raise if it could not fire."""
        return self.set(self._entry(name).name, enabled=True).trigger

    def disable(self, name: str) -> Trigger:
        """Keep a trigger from firing, and return it."""
        return self.set(self._entry(name).name, enabled=False).trigger

    def remove(self, name: str) -> None:
        """Remove a trigger, with what is remembered of its firings. Its miner stays."""
        with entries.editing(self._context) as editor:
            entries.get_entry("triggers", editor.automation, name)  # Raises if there is none.
            editor.remove("triggers", name)
        entries.reset_trigger(self._context, name)

    def reload(self) -> Reloaded:
        """Read the config file again, and return how its last edit has changed the triggers."""
        return entries.reload(self._context, "triggers")

    def fire(self, name: str) -> Fired:
        """Queue an enabled trigger's miner now, as the trigger itself would."""
        self._context.writable_palace()
        trigger = self._entry(name)
        if not trigger.enabled:
            message = f"the trigger {name} is disabled"
            raise Conflict("trigger::disabled", message, f"Run `memcastle trigger enable {name}`.")
        Miners(self._context).request_for(trigger.miner, {}, full=False, queued=True)  # Raises if it cannot run.
        return self._context.dispatcher().fire(name)

    def _entry(self, name: str) -> TriggerEntry:
        entry: TriggerEntry = entries.get_entry("triggers", self._context.live.refresh().automation, name)
        return entry

    def _clear_plan(self, name: str) -> None:
        """Have the trigger's next time worked out anew when it is enabled again."""
        dispatcher = self._context.dispatcher()
        if dispatcher.states([name]):
            dispatcher.change(name, lambda state: replace(state, plan=""))

    def _describe(self, saved: Sequence[TriggerEntry]) -> Sequence[Trigger]:
        catalog = self._context.catalog
        states = self._context.dispatcher().states(trigger.name for trigger in saved)
        daemon = DaemonFolder.of(catalog.config).live()
        described = []
        for trigger in saved:
            state = states.get(trigger.name, TriggerState())
            history = RunHistory.of(self._context.palace.jobs, trigger.miner)
            described.append(triggers.describe(trigger, catalog, state, history, daemon, datetime.now(UTC)))
        return described


def _check_setting_types(settings: dict[str, Any]) -> None:
    for key, value in settings.items():
        if not isinstance(value, str | bool | int):
            raise entries.invalid_entry("triggers", f"the setting {key!r} must be text, or true or false")


def check_edit(new: TriggerEntry, old: TriggerEntry | None, editor: entries.Editor) -> None:
    """Raise unless a trigger can be saved as it is in the draft. Turning one off is never refused."""
    if old and old.model_copy(update={"enabled": False}) == new:
        return
    schedule_error = editor.automation.bad_schedules.get(new.name)
    if schedule_error:
        raise schedule_error
    entries.get_entry("miners", editor.automation, new.miner)  # Raises if there is none.
    if new.enabled:
        triggers.check_entry(new, editor.catalog)
        if isinstance(new, WatchTrigger):
            triggers.watched_paths(new, editor.catalog)  # Raises if there is nothing to watch.
