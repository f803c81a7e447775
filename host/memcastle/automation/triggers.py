"""A saved trigger: what keeps it from firing, when it is next due, and how users see it."""

import os
from dataclasses import dataclass
from datetime import datetime
from ipaddress import ip_address
from typing import Any, Literal

from memcastle.automation.miners import RunHistory, ended
from memcastle.catalog import places
from memcastle.catalog.auth.references import read_secret
from memcastle.catalog.catalog import Catalog
from memcastle.config.automation import PollTrigger, ScheduleTrigger, TriggerEntry, WatchTrigger, WebhookTrigger
from memcastle.config.config import Config
from memcastle.model import times
from memcastle.model.errors import Conflict, MemcastleError
from memcastle.model.firings import TriggerState
from memcastle.model.schedules import backoff_delay
from memcastle.model.serial import Result
from memcastle.model.status import DaemonInfo

OWN_KEYS = ("name", "miner", "type", "enabled", "credential")
"""All other keys of an entry are its type's settings."""

_BACKOFF_INTERVALS = 8


@dataclass(frozen=True, slots=True)
class Trigger(Result):
    name: str
    miner: str
    type: str
    enabled: bool
    status: Literal["disabled", "active", "failing", "unavailable"]
    running: bool
    """A daemon is attending to it."""
    reason: str | None
    setup: str | None
    """What to do about `reason`."""
    credential: dict[str, Any] | None
    settings: dict[str, Any]
    endpoint: str | None
    next_due: datetime | None
    fired: int
    coalesced: int
    duplicates: int
    last_fired_at: datetime | None
    last_job: str | None
    consecutive_failures: int
    last_error: str | None
    last_error_at: datetime | None


def check_sound(trigger: TriggerEntry, catalog: Catalog) -> None:
    """Raises what is wrong with the entry itself."""
    automation = catalog.config.automation
    if error := automation.bad_schedules.get(trigger.name):
        raise error
    if (miner := automation.miners.get(trigger.miner)) is None:
        raise _blocked(f"there is no miner {trigger.miner}", "See `memcastle miner list`.")
    if isinstance(trigger, ScheduleTrigger | PollTrigger):
        return
    if trigger.type not in catalog.get(miner.source).manifest.triggers:
        raise _blocked(
            f"the source {miner.source} does not support `{trigger.type}` triggers",
            "Use a `poll` or a `schedule` trigger, which every source supports.",
        )
    if isinstance(trigger, WebhookTrigger) and trigger.credential is None:
        raise _blocked(
            "a webhook needs a secret that it shares with its sender",
            f"Run `memcastle trigger set {trigger.name} --credential-file PATH`.",
        )


def find_problem(trigger: TriggerEntry, catalog: Catalog) -> MemcastleError | None:
    """Why an enabled trigger is not attended to."""
    try:
        check_sound(trigger, catalog)
        if not catalog.config.automation.miners[trigger.miner].enabled:
            raise _blocked(f"its miner {trigger.miner} is disabled", f"Run `memcastle miner enable {trigger.miner}`.")
        if isinstance(trigger, WebhookTrigger):
            _check_listener(catalog.config)
    except MemcastleError as error:
        return error
    return None


def _check_listener(config: Config) -> None:
    webhook = config.settings.webhook
    if not webhook.enable:
        raise _blocked("the webhook listener is off", f"Put `enable = true` under [webhook] in {config.file}.")
    if not ip_address(webhook.bind).is_loopback and not (webhook.allow_remote and config.settings.auth.enabled):
        raise _blocked(
            f"the webhook listener may not bind to {webhook.bind}",
            "Set `webhook.allow_remote` and leave `auth.enabled` on, or bind it to 127.0.0.1.",
        )


def watched_paths(trigger: WatchTrigger, catalog: Catalog) -> list[str]:
    """Raises unless there is something to watch, and all that was named exists."""
    config = catalog.config
    miner = config.automation.miners[trigger.miner]
    manifest = catalog.get(miner.source).manifest
    if named := trigger.path or (manifest.reads_locator and miner.locator):
        if not os.path.exists(named):
            raise _blocked(f"{named} does not exist", "Make it or bring it back, or name another path.")
        return [places.given_place(str(named), config)]
    if found := places.existing(manifest.locator.default, config):
        return found
    raise _blocked(
        f"the miner {miner.name} has no folder here to watch",
        "Name one with `--setting path=FOLDER`, or use a `poll` trigger.",
    )


def plan_of(trigger: TriggerEntry) -> str:
    return trigger.model_dump_json(exclude={"name", "enabled"})


def poll_due(trigger: PollTrigger, history: RunHistory, state: TriggerState) -> datetime | None:
    """An interval after the miner's last run ended, or more after failures. `None` is at once."""
    most = trigger.max_backoff or trigger.every * _BACKOFF_INTERVALS
    last = max(filter(None, (history.last_end, times.to_optional_datetime(state.last_fired_at))), default=None)
    return last and last + backoff_delay(trigger.every, most, history.failures)


def describe(
    trigger: TriggerEntry,
    catalog: Catalog,
    state: TriggerState,
    history: RunHistory,
    daemon: DaemonInfo | None,
    now: datetime,
) -> Trigger:
    fault = find_problem(trigger, catalog) if trigger.enabled else None
    if trigger.enabled and not fault and daemon is None and isinstance(trigger, WatchTrigger):
        try:
            watched_paths(trigger, catalog)  # A daemon reports this by itself.
        except MemcastleError as error:
            fault = error
    is_ready = trigger.enabled and not fault
    running = is_ready and daemon is not None
    is_failing = history.failures or (running and state.is_failing)
    errors = [(times.to_optional_datetime(state.last_error_at), state.last_error)] if state.last_error_at else []
    errors += [(ended(history.failed), history.failed.error)] if history.failed else []
    last_error_at, last_error = max(errors, key=lambda pair: pair[0] or now, default=(None, None))
    written = catalog.config.automation.written["triggers"][trigger.name]
    address = daemon.webhook_addr if daemon and running else None
    return Trigger(
        name=trigger.name,
        miner=trigger.miner,
        type=trigger.type,
        enabled=trigger.enabled,
        status=("failing" if is_failing else "active") if is_ready else ("unavailable" if fault else "disabled"),
        running=running,
        reason=fault.message if fault else state.reason if running else None,
        setup=fault.help if fault else None,
        credential=_credential(trigger, catalog.config),
        settings={
            key: value if isinstance(value, str | int) else str(value)
            for key, value in written.items()
            if key not in OWN_KEYS
        },
        endpoint=f"http://{address}/hooks/{trigger.name}" if address and isinstance(trigger, WebhookTrigger) else None,
        next_due=_next_due(trigger, state, history, now) if is_ready else None,
        fired=state.fired,
        coalesced=state.coalesced,
        duplicates=state.duplicates,
        last_fired_at=times.to_optional_datetime(state.last_fired_at),
        last_job=state.last_job,
        consecutive_failures=history.failures,
        last_error=last_error,
        last_error_at=last_error_at,
    )


def _next_due(trigger: TriggerEntry, state: TriggerState, history: RunHistory, now: datetime) -> datetime | None:
    if isinstance(trigger, PollTrigger):
        return poll_due(trigger, history, state) or now
    if not isinstance(trigger, ScheduleTrigger):
        return None
    planned = times.to_optional_datetime(state.next_due) if state.plan == plan_of(trigger) else None
    return planned or trigger.schedule().next(now, None)


def _credential(trigger: TriggerEntry, config: Config) -> dict[str, Any] | None:
    if isinstance(trigger, WebhookTrigger) and (secret := trigger.credential):
        return secret.shown(lambda: read_secret(secret, config))
    return None


def _blocked(message: str, help: str) -> Conflict:
    return Conflict("trigger::not_activatable", message, help)
