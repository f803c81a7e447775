"""The daemon itself."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from memcastle.api.common import Admin, Client, answer
from memcastle.config.token import Token
from memcastle.model import times
from memcastle.model.status import Finding

open_router = APIRouter(tags=["daemon"])
router = APIRouter(tags=["daemon"])


@dataclass
class Findings:
    findings: list[Finding]


@open_router.get("/health")
async def health() -> dict[str, str]:
    """Needs no token."""
    return {"status": "ok"}


@router.get("/status", response_model=dict[str, Any])
def status(castle: Client) -> Response:
    """Counts of drawers and jobs, and `problems` with the config, miners and triggers."""
    return answer(castle.status())


@router.get("/doctor", response_model=Findings)
def doctor(castle: Client) -> Response:
    return answer({"findings": castle.doctor()})


@router.get("/config", response_model=dict[str, Any])
def config(castle: Client) -> Response:
    """The settings in force, without secrets."""
    settings = castle.config.settings.without_secrets()
    return answer({"config_file": str(castle.config.file), **settings})


@router.post("/shutdown")
def shutdown(_: Admin, request: Request) -> dict[str, str]:
    request.app.state.stopping.set()
    return {"status": "shutting_down"}


@router.post("/auth/token", response_model=dict[str, str])
def generate_token(castle: Admin) -> Response:
    """The token that was generated before stops working."""
    return answer({"token": Token(castle.config).generate(), "created_at": times.to_datetime(times.now())})


@router.delete("/auth/token")
def revoke_token(castle: Admin) -> dict[str, bool]:
    return {"revoked": Token(castle.config).revoke()}
