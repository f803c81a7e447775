"""The saved miners, and the triggers that run them."""

from starlette.responses import Response

from memcastle.automation.miners import Miner
from memcastle.automation.triggers import Trigger
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.web.pages.jobs import is_daemon_running
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit
from memcastle.wording import automation as wording

pages = Pages()


@pages.get("miners")
def miners(visit: Visit) -> Response:
    """Show the miners and the triggers: those in trouble first, and then the triggers that are due soonest."""
    castle = visit.castle
    miners: list[Miner] = []
    triggers: list[Trigger] = []
    error = castle.config_error
    try:
        miners = sorted(castle.miners.list(), key=lambda miner: not (miner.reason or miner.last_error))
        triggers = sorted(castle.triggers.list(), key=_urgency)
    except InvalidInput as bad_entry:
        error = bad_entry
    scheduled = [trigger for trigger in triggers if trigger.next_due and trigger.status in ("active", "failing")]
    return visit.render(
        "miners.html",
        miners=miners,
        triggers=triggers,
        next_trigger=min(scheduled, key=_due_at, default=None),
        error=error,
        has_daemon=is_daemon_running(visit),
        wording=wording,
    )


@pages.post("miners/{name}/run")
def run(visit: Visit) -> Response:
    """Queue a run of a miner, as it is saved."""
    name = visit.path["name"]
    try:
        job = visit.castle.miners.run(name, detach=True)
    except MemcastleError as error:
        if error.code == "memcastle::source::consent_required":
            error.help = (
                f"These pages cannot agree to that. Run `memcastle miner run {name}` in a terminal, which asks."
            )
        raise
    visit.see_through(job)
    return visit.done(visit.url("jobs", job.id))


def _urgency(trigger: Trigger) -> tuple[bool, bool, float]:
    is_well = trigger.status in ("active", "disabled")
    return is_well, not trigger.enabled, _due_at(trigger)


def _due_at(trigger: Trigger) -> float:
    return trigger.next_due.timestamp() if trigger.next_due else float("inf")
