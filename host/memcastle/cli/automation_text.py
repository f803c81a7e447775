"""Miners and triggers, for a terminal."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memcastle.automation.miners import Miner
from memcastle.automation.triggers import Trigger
from memcastle.cli.text import (
    Line,
    Part,
    abbreviate_home,
    bad,
    bold,
    dim,
    facts,
    good,
    local_time,
    table,
    time_ago,
    warn,
)
from memcastle.model.text import count, shorten
from memcastle.services.automation.miners import SavedMiner
from memcastle.services.automation.triggers import SavedTrigger

_STYLES = {"ready": good, "active": good, "disabled": dim, "unavailable": warn, "failing": bad}


def miner_table(miners: Sequence[Miner]) -> Iterator[Line]:
    if not miners:
        yield "There are no miners. `memcastle mine PATH --watch` saves one, as does `miner set`."
        return
    rows = [
        (
            bold(each.name),
            _state(each.state),
            f"{each.documents:,}",
            time_ago(each.last_run_at),
            shorten(_reads(each), 50),
        )
        for each in miners
    ]
    yield from table(rows, ("NAME", "STATE", "DOCUMENTS", "LAST RUN", "MINES"))
    for each in miners:
        if each.reason:
            yield [warn(each.name), f": {each.reason}. {each.help}"]
        elif each.last_error:
            yield [bad(each.name), f" last failed: {_uncoded(each.last_error)}"]


def miner_lines(miner: Miner, verb: str = "") -> Iterator[Line]:
    yield [f"{verb}miner ".capitalize(), bold(miner.name), "  ", _state(miner.state)]
    yield from facts(
        ("Mines", _reads(miner)),
        ("Options", _pairs(miner.options)),
        ("Wing", miner.wing),
        ("Credential", _credential(miner.credential)),
        (
            "Last run",
            f"{time_ago(miner.last_run_at)}; it holds {count(miner.documents, 'document')}"
            if miner.last_run_at
            else None,
        ),
        ("Last error", miner.last_error and _uncoded(miner.last_error)),
        ("Cannot run", miner.reason and f"{miner.reason}. {miner.help}"),
    )


def trigger_table(triggers: Sequence[Trigger]) -> Iterator[Line]:
    if not triggers:
        yield "There are no triggers. `memcastle mine PATH --watch` saves one, as does `trigger set`."
        return
    rows = [
        (bold(each.name), each.miner, each.type, _state(each.status), _next(each), time_ago(each.last_fired_at))
        for each in triggers
    ]
    yield from table(rows, ("NAME", "MINER", "TYPE", "STATUS", "NEXT", "LAST FIRED"))
    for each in triggers:
        if each.reason and each.reason != each.last_error:
            yield [warn(each.name), f": {each.reason}. {each.setup or ''}"]
        if each.last_error:
            style = bad if each.status == "failing" else dim
            yield [style(f"{each.name} failed {time_ago(each.last_error_at)}"), f": {_uncoded(each.last_error)}"]


def trigger_lines(trigger: Trigger, verb: str = "") -> Iterator[Line]:
    yield [f"{verb}trigger ".capitalize(), bold(trigger.name), "  ", _state(trigger.status)]
    fired = (
        f"{count(trigger.fired, 'time')}, last {time_ago(trigger.last_fired_at)}; "
        f"{trigger.coalesced:,} joined a waiting run, and {trigger.duplicates:,} more were repeats"
    )
    yield from facts(
        ("Runs", f"the miner {trigger.miner}"),
        ("Type", f"{trigger.type} {_pairs(trigger.settings)}".strip()),
        ("Secret", _credential(trigger.credential)),
        ("Address", trigger.endpoint),
        ("Next", f"{time_ago(trigger.next_due)}, at {local_time(trigger.next_due)}" if trigger.next_due else None),
        ("Fired", fired if trigger.fired else None),
        ("Last error", trigger.last_error and f"{time_ago(trigger.last_error_at)}: {_uncoded(trigger.last_error)}"),
        ("Note", trigger.reason and f"{trigger.reason}. {trigger.setup or ''}"),
        ("Note", None if trigger.enabled else f"It is off until you run `memcastle trigger enable {trigger.name}`."),
    )


def saved_verb(saved: SavedMiner | SavedTrigger) -> str:
    return "Created " if saved.created else "Changed " if saved.changed else "Unchanged: "


def _state(state: str) -> Part:
    return _STYLES[state](state)


def _reads(miner: Miner) -> str:
    return f"{miner.source} {abbreviate_home(miner.locator or '')}".strip()


def _pairs(values: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={_as_typed(value)}" for key, value in values.items())


def _as_typed(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else abbreviate_home(str(value))
    return text if text.split() == [text] else shlex.quote(text)


def _credential(credential: Mapping[str, Any] | None) -> str | None:
    if credential is None:
        return None
    return abbreviate_home(credential["place"]) + ("" if credential["available"] else ", which is missing here")


def _next(trigger: Trigger) -> str:
    if trigger.status in ("disabled", "unavailable"):
        return "-"
    if trigger.next_due is None:
        return "on a change" if trigger.type == "watch" else "when called"
    return when if (when := time_ago(trigger.next_due)).startswith("in ") else "due"


def _uncoded(error: str) -> str:
    return error.partition(": ")[2] if error.startswith("memcastle::") else error
