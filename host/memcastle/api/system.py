"""The daemon itself."""

from fastapi import APIRouter, Request, Response

from memcastle.api.common import Admin, Client, answer
from memcastle.api.schemas.system import Config, Findings, GeneratedToken, Health, RevokedToken, ShuttingDown, Status
from memcastle.config.token import Token
from memcastle.model import times

open_router = APIRouter(tags=["daemon"])
router = APIRouter(tags=["daemon"])


@open_router.get("/health")
async def health() -> Health:
    """Needs no token."""
    return Health(status="ok")


@router.get("/status", response_model=Status)
def status(castle: Client) -> Response:
    """Counts of drawers and jobs, and `problems` with the config, miners and triggers."""
    return answer(castle.status())


@router.get("/doctor", response_model=Findings)
def doctor(castle: Client) -> Response:
    return answer({"findings": castle.doctor()})


@router.get("/config", response_model=Config)
def config(castle: Client) -> Response:
    """The settings in force, without secrets."""
    settings = castle.config.settings.without_secrets()
    return answer({"config_file": str(castle.config.file), **settings})


@router.post("/shutdown")
def shutdown(_: Admin, request: Request) -> ShuttingDown:
    request.app.state.stopping.set()
    return ShuttingDown(status="shutting_down")


@router.post("/auth/token", response_model=GeneratedToken)
def generate_token(castle: Admin) -> Response:
    """The token that was generated before stops working."""
    return answer({"token": Token(castle.config).generate(), "created_at": times.to_datetime(times.now())})


@router.delete("/auth/token")
def revoke_token(castle: Admin) -> RevokedToken:
    return RevokedToken(revoked=Token(castle.config).revoke())
