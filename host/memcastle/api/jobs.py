"""Jobs."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Response

from memcastle import arguments
from memcastle.api.common import Client, answer
from memcastle.model.jobs import ACKNOWLEDGED, Job

router = APIRouter(tags=["jobs"])


class MineJob(arguments.Mine):
    type: Literal["mine"]
    priority: int = 0


class CheckpointJob(arguments.Checkpoint):
    type: Literal["checkpoint"]


@router.get("/jobs", response_model=list[Job])
def list_jobs(
    castle: Client,
    status: str | None = None,
    kind: str | None = None,
    limit: Annotated[int, Query(ge=0)] = 50,
) -> Response:
    return answer(castle.jobs.list(status, kind, limit))


@router.post("/jobs", response_model=Job, status_code=201)
def create_job(
    castle: Client, job: Annotated[MineJob | CheckpointJob, Body(discriminator="type")]
) -> Response:
    """A mine is queued, and joins an equal one that is waiting. A checkpoint is written at once."""
    if isinstance(job, MineJob):
        return answer(job.run(castle, job.priority), 201)
    return answer(castle.checkpoint(job.payload, emergency=job.emergency), 201)


@router.get("/jobs/{id}", response_model=Job)
def get_job(castle: Client, id: str) -> Response:
    return answer(castle.jobs.get(id))


@router.post("/jobs/{id}/{action}", response_model=dict[str, Any])
def steer_job(
    castle: Client, id: str, action: Literal["pause", "resume", "cancel", "retry"]
) -> Response:
    return answer({"status": ACKNOWLEDGED[action], "job": getattr(castle.jobs, action)(id)})


@router.post("/reconcile", response_model=dict[str, Any])
def reconcile(castle: Client, origin: arguments.Origin) -> Response:
    """Compare the palace with an origin, and change nothing."""
    return answer(castle.reconcile(*origin.place()))
