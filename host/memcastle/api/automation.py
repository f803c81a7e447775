"""The routes for miners and triggers."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from memcastle.api.common import Admin, Client, answer, answer_created, require_token
from memcastle.api.responses import creates
from memcastle.api.schemas.automation import (
    Miner,
    MinerList,
    ReloadedMiners,
    ReloadedTriggers,
    RemovedMiner,
    SavedMiner,
    SavedTrigger,
    Trigger,
    TriggerList,
)
from memcastle.api.schemas.common import Removed
from memcastle.api.schemas.jobs import Job
from memcastle.arguments import Arguments, Options
from memcastle.model.firings import Fired

router = APIRouter(tags=["miners and triggers"])


class Credential(Arguments):
    """Where a secret is: in the variable `name`, in the file at `path`, or with the source's OAuth sign-in."""

    type: Literal["env", "file", "oauth"]
    name: str | None = None
    path: str | None = None


class MinerChange(Arguments):
    """What to change of a miner. What is left out stays as it is."""

    source: str | None = None
    locator: str | None = None
    wing: str | None = None
    embedding_profile: str | None = None
    enabled: bool | None = None
    credential: Credential | None = None
    options: dict[str, str | bool | int | list[str]] = {}
    unset_options: list[str] = []
    unset: list[str] = []
    allow_broaden: bool = False


class MinerRun(Arguments):
    """How one run is to differ from the saved miner."""

    options: Options = {}
    full: bool = False
    allow_broaden: bool = False
    """Needs the token."""


class TriggerChange(Arguments):
    """What to change of a trigger. What is left out stays as it is."""

    miner: str | None = None
    type: str | None = None
    enabled: bool | None = None
    credential: Credential | None = None
    settings: dict[str, str | bool] = {}
    unset_settings: list[str] = []
    unset: list[str] = []


@router.get("/miners", response_model=MinerList)
def list_miners(castle: Client) -> Response:
    """List the saved miners."""
    return answer(castle.miners.overview())


@router.post("/miners/reload", response_model=ReloadedMiners)
def reload_miners(castle: Admin) -> Response:
    """Read the config file again, and say which miners have changed."""
    return answer(castle.miners.reload())


@router.get("/miners/{name}", response_model=Miner)
def get_miner(castle: Client, name: str) -> Response:
    """Show one miner."""
    return answer(castle.miners.get(name))


@router.put("/miners/{name}", response_model=SavedMiner, responses=creates(SavedMiner))
def set_miner(castle: Admin, name: str, change: MinerChange) -> Response:
    """Create a miner, or change one."""
    saved = castle.miners.set(name, **change.model_dump(exclude_none=True))
    return answer_created(saved, is_new=saved.created)


@router.delete("/miners/{name}")
def remove_miner(castle: Admin, name: str) -> RemovedMiner:
    """Remove a miner, with its triggers. What it has filed stays."""
    return RemovedMiner(removed=name, triggers=list(castle.miners.remove(name)))


@router.post("/miners/{name}/enable", response_model=Miner)
def enable_miner(castle: Admin, name: str) -> Response:
    """Let a miner run."""
    return answer(castle.miners.enable(name))


@router.post("/miners/{name}/disable", response_model=Miner)
def disable_miner(castle: Admin, name: str) -> Response:
    """Keep a miner from running."""
    return answer(castle.miners.disable(name))


@router.post("/miners/{name}/run", response_model=Job, status_code=201)
def run_miner(castle: Client, request: Request, name: str, run: MinerRun | None = None) -> Response:
    """Queue a run of a miner."""
    run = run or MinerRun()
    if run.allow_broaden:
        require_token(request)
    return answer(castle.miners.run(name, **run.model_dump(), detach=True), 201)


@router.get("/triggers", response_model=TriggerList)
def list_triggers(castle: Client) -> Response:
    """List the saved triggers, with the state of the webhook listener."""
    return answer(castle.triggers.overview())


@router.post("/triggers/reload", response_model=ReloadedTriggers)
def reload_triggers(castle: Admin) -> Response:
    """Read the config file again, and say which triggers have changed."""
    return answer(castle.triggers.reload())


@router.get("/triggers/{name}", response_model=Trigger)
def get_trigger(castle: Client, name: str) -> Response:
    """Show one trigger."""
    return answer(castle.triggers.get(name))


@router.put("/triggers/{name}", response_model=SavedTrigger, responses=creates(SavedTrigger))
def set_trigger(castle: Admin, name: str, change: TriggerChange) -> Response:
    """Create a trigger, or change one."""
    saved = castle.triggers.set(name, **change.model_dump(exclude_none=True))
    return answer_created(saved, is_new=saved.created)


@router.delete("/triggers/{name}")
def remove_trigger(castle: Admin, name: str) -> Removed:
    """Remove a trigger."""
    castle.triggers.remove(name)
    return Removed(name)


@router.post("/triggers/{name}/enable", response_model=Trigger)
def enable_trigger(castle: Admin, name: str) -> Response:
    """Let a trigger fire."""
    return answer(castle.triggers.enable(name))


@router.post("/triggers/{name}/disable", response_model=Trigger)
def disable_trigger(castle: Admin, name: str) -> Response:
    """Keep a trigger from firing."""
    return answer(castle.triggers.disable(name))


@router.post("/triggers/{name}/fire", response_model=Fired)
def fire_trigger(castle: Client, name: str) -> Response:
    """Queue a trigger's miner now, as the trigger itself would."""
    return answer(castle.triggers.fire(name))
