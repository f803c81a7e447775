"""Describe miners and triggers for a terminal."""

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

_STATE_STYLES = {"ready": good, "active": good, "disabled": dim, "unavailable": warn, "failing": bad}
_PLACE_WIDTH = 50


def miner_table(miners: Sequence[Miner]) -> Iterator[Line]:
    """Yield a table of miners, and under it a line for each one that cannot run or that last failed."""
    if not miners:
        yield "There are no miners. `memcastle mine PATH --watch` saves one, as does `miner set`."
        return
    rows = [
        (
            bold(miner.name),
            _styled_state(miner.state),
            f"{miner.documents:,}",
            time_ago(miner.last_run_at),
            shorten(_source_and_place(miner), _PLACE_WIDTH),
        )
        for miner in miners
    ]
    yield from table(rows, ("NAME", "STATE", "DOCUMENTS", "LAST RUN", "MINES"))
    for miner in miners:
        if miner.reason:
            yield [warn(miner.name), f": {miner.reason}. {miner.help}"]
        elif miner.last_error:
            yield [bad(miner.name), f" last failed: {_without_code(miner.last_error)}"]


def miner_lines(miner: Miner, verb: str = "") -> Iterator[Line]:
    """Yield the details of one miner. `verb`, from `saved_verb`, starts the heading."""
    yield [f"{verb}miner ".capitalize(), bold(miner.name), "  ", _styled_state(miner.state)]
    last_run = f"{time_ago(miner.last_run_at)}; it holds {count(miner.documents, 'document')}"
    yield from facts(
        ("Mines", _source_and_place(miner)),
        ("Options", _pairs_text(miner.options)),
        ("Wing", miner.wing),
        ("Profile", miner.embedding_profile),
        ("Credential", _credential_text(miner.credential)),
        ("Last run", last_run if miner.last_run_at else None),
        ("Last error", _without_code(miner.last_error) if miner.last_error else None),
        ("Cannot run", f"{miner.reason}. {miner.help}" if miner.reason else None),
    )


def trigger_table(triggers: Sequence[Trigger]) -> Iterator[Line]:
    """Yield a table of triggers, and under it what keeps any from firing, and how any last failed."""
    if not triggers:
        yield "There are no triggers. `memcastle mine PATH --watch` saves one, as does `trigger set`."
        return
    rows = [
        (
            bold(trigger.name),
            trigger.miner,
            trigger.type,
            _styled_state(trigger.status),
            _next_firing(trigger),
            time_ago(trigger.last_fired_at),
        )
        for trigger in triggers
    ]
    yield from table(rows, ("NAME", "MINER", "TYPE", "STATUS", "NEXT", "LAST FIRED"))
    for trigger in triggers:
        if trigger.reason and trigger.reason != trigger.last_error:
            yield [warn(trigger.name), f": {trigger.reason}. {trigger.setup or ''}"]
        if trigger.last_error:
            style = bad if trigger.status == "failing" else dim
            yield [
                style(f"{trigger.name} failed {time_ago(trigger.last_error_at)}"),
                f": {_without_code(trigger.last_error)}",
            ]


def trigger_lines(trigger: Trigger, verb: str = "") -> Iterator[Line]:
    """Yield the details of one trigger. `verb`, from `saved_verb`, starts the heading."""
    yield [f"{verb}trigger ".capitalize(), bold(trigger.name), "  ", _styled_state(trigger.status)]
    fired = (
        f"{count(trigger.fired, 'time')}, last {time_ago(trigger.last_fired_at)}; "
        f"{trigger.coalesced:,} joined a waiting run, and {trigger.duplicates:,} more were repeats"
    )
    last_error = None
    if trigger.last_error:
        last_error = f"{time_ago(trigger.last_error_at)}: {_without_code(trigger.last_error)}"
    yield from facts(
        ("Runs", f"the miner {trigger.miner}"),
        ("Type", f"{trigger.type} {_pairs_text(trigger.settings)}".strip()),
        ("Secret", _credential_text(trigger.credential)),
        ("Address", trigger.endpoint),
        ("Next", f"{time_ago(trigger.next_due)}, at {local_time(trigger.next_due)}" if trigger.next_due else None),
        ("Fired", fired if trigger.fired else None),
        ("Last error", last_error),
        ("Note", f"{trigger.reason}. {trigger.setup or ''}" if trigger.reason else None),
        ("Note", None if trigger.enabled else f"It is off until you run `memcastle trigger enable {trigger.name}`."),
    )


def saved_verb(saved: SavedMiner | SavedTrigger) -> str:
    """Return the word that says what saving did, with the space that follows it."""
    if saved.created:
        return "Created "
    if saved.changed:
        return "Changed "
    return "Unchanged: "


def _styled_state(state: str) -> Part:
    style = _STATE_STYLES[state]
    return style(state)


def _source_and_place(miner: Miner) -> str:
    return f"{miner.source} {abbreviate_home(miner.locator or '')}".strip()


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


def _next_firing(trigger: Trigger) -> str:
    if trigger.status in ("disabled", "unavailable"):
        return "-"
    if trigger.next_due is None:
        return "on a change" if trigger.type == "watch" else "when called"
    when = time_ago(trigger.next_due)
    is_ahead = when.startswith("in ")
    return when if is_ahead else "due"


def _without_code(error: str) -> str:
    """Return a stored error without the `memcastle::…: ` that it may start with."""
    return error.partition(": ")[2] if error.startswith("memcastle::") else error
