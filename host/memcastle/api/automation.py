"""Miners and triggers."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from memcastle.api.common import Admin, Client, answer, answer_made, need_token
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
    type: Literal["env", "file", "oauth"]
    name: str | None = None
    path: str | None = None


class MinerChange(Arguments):
    source: str | None = None
    locator: str | None = None
    wing: str | None = None
    enabled: bool | None = None
    credential: Credential | None = None
    options: dict[str, str | bool | int | list[str]] = {}
    unset_options: list[str] = []
    unset: list[str] = []
    allow_broaden: bool = False


class MinerRun(Arguments):
    options: Options = {}
    full: bool = False
    allow_broaden: bool = False
    """Needs the token."""


class TriggerChange(Arguments):
    miner: str | None = None
    type: str | None = None
    enabled: bool | None = None
    credential: Credential | None = None
    settings: dict[str, str | bool] = {}
    unset_settings: list[str] = []
    unset: list[str] = []


@router.get("/miners", response_model=MinerList)
def list_miners(castle: Client) -> Response:
    return answer(castle.miners.overview())


@router.post("/miners/reload", response_model=ReloadedMiners)
def reload_miners(castle: Admin) -> Response:
    return answer(castle.miners.reload())


@router.get("/miners/{name}", response_model=Miner)
def get_miner(castle: Client, name: str) -> Response:
    return answer(castle.miners.get(name))


@router.put("/miners/{name}", response_model=SavedMiner, responses=creates(SavedMiner))
def set_miner(castle: Admin, name: str, change: MinerChange) -> Response:
    saved = castle.miners.set(name, **change.model_dump(exclude_none=True))
    return answer_made(saved, is_new=saved.created)


@router.delete("/miners/{name}")
def remove_miner(castle: Admin, name: str) -> RemovedMiner:
    """With its triggers."""
    return RemovedMiner(removed=name, triggers=list(castle.miners.remove(name)))


@router.post("/miners/{name}/enable", response_model=Miner)
def enable_miner(castle: Admin, name: str) -> Response:
    return answer(castle.miners.enable(name))


@router.post("/miners/{name}/disable", response_model=Miner)
def disable_miner(castle: Admin, name: str) -> Response:
    return answer(castle.miners.disable(name))


@router.post("/miners/{name}/run", response_model=Job, status_code=201)
def run_miner(castle: Client, request: Request, name: str, run: MinerRun | None = None) -> Response:
    run = run or MinerRun()
    if run.allow_broaden:
        need_token(request)
    return answer(castle.miners.run(name, **run.model_dump(), detach=True), 201)


@router.get("/triggers", response_model=TriggerList)
def list_triggers(castle: Client) -> Response:
    return answer(castle.triggers.overview())


@router.post("/triggers/reload", response_model=ReloadedTriggers)
def reload_triggers(castle: Admin) -> Response:
    return answer(castle.triggers.reload())


@router.get("/triggers/{name}", response_model=Trigger)
def get_trigger(castle: Client, name: str) -> Response:
    return answer(castle.triggers.get(name))


@router.put("/triggers/{name}", response_model=SavedTrigger, responses=creates(SavedTrigger))
def set_trigger(castle: Admin, name: str, change: TriggerChange) -> Response:
    saved = castle.triggers.set(name, **change.model_dump(exclude_none=True))
    return answer_made(saved, is_new=saved.created)


@router.delete("/triggers/{name}")
def remove_trigger(castle: Admin, name: str) -> Removed:
    castle.triggers.remove(name)
    return Removed(name)


@router.post("/triggers/{name}/enable", response_model=Trigger)
def enable_trigger(castle: Admin, name: str) -> Response:
    return answer(castle.triggers.enable(name))


@router.post("/triggers/{name}/disable", response_model=Trigger)
def disable_trigger(castle: Admin, name: str) -> Response:
    return answer(castle.triggers.disable(name))


@router.post("/triggers/{name}/fire", response_model=Fired)
def fire_trigger(castle: Client, name: str) -> Response:
    return answer(castle.triggers.fire(name))
