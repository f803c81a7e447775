"""Jobs."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Request, Response

from memcastle import arguments
from memcastle.api.common import Client, answer, need_token, page_headers
from memcastle.api.responses import PAGE
from memcastle.api.schemas.jobs import Job, Reconciliation, SteeredJob
from memcastle.model.jobs import ACKNOWLEDGED

router = APIRouter(tags=["jobs"])


class NewMineJob(arguments.Mine):
    type: Literal["mine"]
    priority: int = 0


class NewCheckpointJob(arguments.Checkpoint):
    type: Literal["checkpoint"]


class NewEmbedJob(arguments.Arguments):
    type: Literal["embed"]
    wing: str | None = None
    refresh: str = "missing"


class NewAuditJob(arguments.Arguments):
    type: Literal["audit"]


class NewRepairJob(arguments.Arguments):
    type: Literal["repair"]
    dry_run: bool = True
    redact: bool = False


NewJob = NewMineJob | NewCheckpointJob | NewEmbedJob | NewAuditJob | NewRepairJob


@router.get("/jobs", response_model=list[Job], responses=PAGE)
def list_jobs(
    castle: Client,
    status: str | None = None,
    kind: str | None = None,
    limit: Annotated[int, Query(ge=0)] = 50,
    cursor: str | None = None,
) -> Response:
    jobs = castle.jobs.list(status, kind, limit, cursor=cursor)
    return answer(jobs, headers=page_headers(jobs))


@router.post("/jobs", response_model=Job, status_code=201)
def create_job(castle: Client, request: Request, job: Annotated[NewJob, Body(discriminator="type")]) -> Response:
    """A mine or an embedding is queued, and joins an equal one that is waiting. The others run at once."""
    match job:
        case NewMineJob():
            made = job.run(castle, job.priority)
        case NewEmbedJob():
            made = castle.embed(wing=job.wing, refresh=job.refresh, detach=True)
        case NewCheckpointJob():
            made = castle.checkpoint(job.payload, emergency=job.emergency)
        case NewAuditJob():
            made = castle.audit()
        case NewRepairJob():
            if not job.dry_run:
                need_token(request)
            made = castle.repair(apply=not job.dry_run, redact=job.redact)
    return answer(made, 201)


@router.get("/jobs/{id}", response_model=Job)
def get_job(castle: Client, id: str) -> Response:
    return answer(castle.jobs.get(id))


@router.post("/jobs/{id}/{action}", response_model=SteeredJob)
def steer_job(castle: Client, id: str, action: Literal["pause", "resume", "cancel", "retry"]) -> Response:
    return answer({"status": ACKNOWLEDGED[action], "job": getattr(castle.jobs, action)(id)})


@router.post("/reconcile", response_model=Reconciliation)
def reconcile(castle: Client, origin: arguments.MineTarget) -> Response:
    """Compare the palace with an origin, and change nothing."""
    return answer(castle.reconcile(*origin.place()))
