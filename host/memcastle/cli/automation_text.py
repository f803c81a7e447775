"""Describe miners and triggers for a terminal."""

from collections.abc import Iterator, Sequence

from memcastle.automation.miners import Miner
from memcastle.automation.triggers import Trigger
from memcastle.cli.text import Line, Part, bad, bold, dim, facts, good, table, time_ago, warn
from memcastle.model.text import shorten
from memcastle.services.automation.miners import SavedMiner
from memcastle.services.automation.triggers import SavedTrigger
from memcastle.wording.automation import miner_facts, next_firing, source_and_place, trigger_facts
from memcastle.wording.common import without_code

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
            shorten(source_and_place(miner), _PLACE_WIDTH),
        )
        for miner in miners
    ]
    yield from table(rows, ("NAME", "STATE", "DOCUMENTS", "LAST RUN", "MINES"))
    for miner in miners:
        if miner.reason:
            yield [warn(miner.name), f": {miner.reason}. {miner.help}"]
        elif miner.last_error:
            yield [bad(miner.name), f" last failed: {without_code(miner.last_error)}"]


def miner_lines(miner: Miner, verb: str = "") -> Iterator[Line]:
    """Yield the details of one miner. `verb`, from `saved_verb`, starts the heading."""
    yield [f"{verb}miner ".capitalize(), bold(miner.name), "  ", _styled_state(miner.state)]
    yield from facts(*miner_facts(miner))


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
            next_firing(trigger),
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
                f": {without_code(trigger.last_error)}",
            ]


def trigger_lines(trigger: Trigger, verb: str = "") -> Iterator[Line]:
    """Yield the details of one trigger. `verb`, from `saved_verb`, starts the heading."""
    yield [f"{verb}trigger ".capitalize(), bold(trigger.name), "  ", _styled_state(trigger.status)]
    yield from facts(*trigger_facts(trigger))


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
