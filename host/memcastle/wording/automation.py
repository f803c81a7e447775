"""Tell what miners and triggers do, and how they last fared."""

import shlex
from collections.abc import Mapping
from typing import Any

from memcastle.automation.miners import Miner
from memcastle.automation.triggers import Trigger
from memcastle.model.text import count
from memcastle.model.times import local_minute
from memcastle.wording.common import Fact, abbreviate_home, time_ago, without_code


def miner_facts(miner: Miner) -> list[Fact]:
    """Return the details of one miner."""
    last_run = f"{time_ago(miner.last_run_at)}; it holds {count(miner.documents, 'document')}"
    return [
        ("Mines", source_and_place(miner)),
        ("Options", _pairs_text(miner.options)),
        ("Wing", miner.wing),
        ("Profile", miner.embedding_profile),
        ("Credential", _credential_text(miner.credential)),
        ("Last run", last_run if miner.last_run_at else None),
        ("Last error", without_code(miner.last_error) if miner.last_error else None),
        ("Cannot run", f"{miner.reason}. {miner.help}" if miner.reason else None),
    ]


def trigger_facts(trigger: Trigger) -> list[Fact]:
    """Return the details of one trigger."""
    fired = (
        f"{count(trigger.fired, 'time')}, last {time_ago(trigger.last_fired_at)}; "
        f"{trigger.coalesced:,} joined a waiting run, and {trigger.duplicates:,} more were repeats"
    )
    last_error = None
    if trigger.last_error:
        last_error = f"{time_ago(trigger.last_error_at)}: {without_code(trigger.last_error)}"
    return [
        ("Runs", f"the miner {trigger.miner}"),
        ("Type", f"{trigger.type} {_pairs_text(trigger.settings)}".strip()),
        ("Secret", _credential_text(trigger.credential)),
        ("Address", trigger.endpoint),
        ("Next", f"{time_ago(trigger.next_due)}, at {local_minute(trigger.next_due)}" if trigger.next_due else None),
        ("Fired", fired if trigger.fired else None),
        ("Last error", last_error),
        ("Note", f"{trigger.reason}. {trigger.setup or ''}" if trigger.reason else None),
        ("Note", None if trigger.enabled else f"It is off until you run `memcastle trigger enable {trigger.name}`."),
    ]


def source_and_place(miner: Miner) -> str:
    """Return what a miner mines, as it would be typed."""
    return f"{miner.source} {abbreviate_home(miner.locator or '')}".strip()


def next_firing(trigger: Trigger) -> str:
    """Return when a trigger fires next, or "-" if it cannot."""
    if trigger.status in ("disabled", "unavailable"):
        return "-"
    if trigger.next_due is None:
        return "on a change" if trigger.type == "watch" else "when called"
    when = time_ago(trigger.next_due)
    is_ahead = when.startswith("in ")
    return when if is_ahead else "due"


def _pairs_text(values: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={_as_typed(value)}" for key, value in values.items())


def _as_typed(value: object) -> str:
    """Return a value as it would be typed in a shell."""
    text = str(value).lower() if isinstance(value, bool) else abbreviate_home(str(value))
    is_one_word = text.split() == [text]
    return text if is_one_word else shlex.quote(text)


def _credential_text(credential: Mapping[str, Any] | None) -> str | None:
    if credential is None:
        return None
    place = abbreviate_home(credential["place"])
    return place if credential["available"] else f"{place}, which is missing here"
