"""The routes about the daemon itself."""

from fastapi import APIRouter, Request, Response

from memcastle.api.common import Admin, Client, answer
from memcastle.api.schemas.system import Config, Findings, GeneratedToken, Health, RevokedToken, ShuttingDown, Status
from memcastle.config.token import Token
from memcastle.model import times

open_router = APIRouter(tags=["daemon"])
"""For the routes that need no token."""

router = APIRouter(tags=["daemon"])


@open_router.get("/health")
async def health() -> Health:
    """Say that the daemon is up. This needs no token."""
    return Health(status="ok")


@router.get("/status", response_model=Status)
def status(castle: Client) -> Response:
    """Count drawers and jobs, and list `problems` with the config, miners and triggers."""
    return answer(castle.status())


@router.get("/doctor", response_model=Findings)
def doctor(castle: Client) -> Response:
    """Check the installation, as `memcastle doctor` does."""
    return answer({"findings": castle.doctor()})


@router.get("/config", response_model=Config)
def config(castle: Client) -> Response:
    """Show the settings in force, without secrets."""
    settings = castle.config.settings.without_secrets()
    return answer({"config_file": str(castle.config.file), **settings})


@router.post("/shutdown")
def shutdown(_: Admin, request: Request) -> ShuttingDown:
    """Stop the daemon."""
    request.app.state.stopping.set()
    return ShuttingDown(status="shutting_down")


@router.post("/auth/token", response_model=GeneratedToken)
def generate_token(castle: Admin) -> Response:
    """Generate a token. The one that was generated before stops working."""
    token = Token(castle.config).generate()
    return answer({"token": token, "created_at": times.to_datetime(times.now())})


@router.delete("/auth/token")
def revoke_token(castle: Admin) -> RevokedToken:
    """Revoke the generated token. One that is set as `auth.token` still works."""
    return RevokedToken(revoked=Token(castle.config).revoke())
