"""The routes for jobs, and for reconciling."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Request, Response

from memcastle import arguments
from memcastle.api.common import Client, answer, page_headers, require_token
from memcastle.api.responses import PAGE
from memcastle.api.schemas.jobs import Job, Reconciliation, SteeredJob
from memcastle.model.jobs import ACKNOWLEDGED
from memcastle.model.status import EmbeddingTest

router = APIRouter(tags=["jobs"])


class NewMineJob(arguments.Mine):
    """Queue a mine."""

    type: Literal["mine"]
    priority: int = 0


class NewCheckpointJob(arguments.Checkpoint):
    """Save a checkpoint."""

    type: Literal["checkpoint"]


class NewEmbedJob(arguments.Arguments):
    """Queue a job that gives drawers their vectors."""

    type: Literal["embed"]
    profile: str | None = None
    wing: str | None = None
    refresh: str = "missing"


class NewExtractJob(arguments.Arguments):
    """Queue a job that finds the entities and facts in drawers."""

    type: Literal["extract"]
    wing: str | None = None
    project: str | None = None
    refresh: bool = False


class NewAuditJob(arguments.Arguments):
    """Check the palace's indexes."""

    type: Literal["audit"]


class NewRepairJob(arguments.Arguments):
    """Repair the palace's indexes. Unless it is a dry run, this needs the token."""

    type: Literal["repair"]
    dry_run: bool = True
    redact: bool = False


class TextToEmbed(arguments.Arguments):
    """Which embedding profile to test, and with what text."""

    profile: str | None = None
    text: str | None = None


NewJob = NewMineJob | NewCheckpointJob | NewEmbedJob | NewExtractJob | NewAuditJob | NewRepairJob


@router.get("/jobs", response_model=list[Job], responses=PAGE)
def list_jobs(
    castle: Client,
    status: str | None = None,
    kind: str | None = None,
    limit: Annotated[int, Query(ge=0)] = 50,
    cursor: str | None = None,
) -> Response:
    """List jobs, newest first, a page at a time."""
    jobs = castle.jobs.list(status, kind, limit, cursor=cursor)
    return answer(jobs, headers=page_headers(jobs))


@router.post("/jobs", response_model=Job, status_code=201)
def create_job(castle: Client, request: Request, job: Annotated[NewJob, Body(discriminator="type")]) -> Response:
    """Start a job.

    A mine, an embedding or an extraction is queued, and joins an equal one that is waiting. The others run at once.
    """
    match job:
        case NewMineJob():
            created = job.run(castle, job.priority)
        case NewEmbedJob():
            created = castle.embed(profile=job.profile, wing=job.wing, refresh=job.refresh, detach=True)
        case NewExtractJob():
            created = castle.extract(wing=job.wing, project=job.project, refresh=job.refresh, detach=True)
        case NewCheckpointJob():
            created = castle.checkpoint(job.payload, emergency=job.emergency)
        case NewAuditJob():
            created = castle.audit()
        case NewRepairJob():
            if not job.dry_run:
                require_token(request)
            created = castle.repair(apply=not job.dry_run, redact=job.redact)
    return answer(created, 201)


@router.get("/jobs/{id}", response_model=Job)
def get_job(castle: Client, id: str) -> Response:
    """Show a job's status, progress and result."""
    return answer(castle.jobs.get(id))


@router.post("/jobs/{id}/{action}", response_model=SteeredJob)
def steer_job(castle: Client, id: str, action: Literal["pause", "resume", "cancel", "retry"]) -> Response:
    """Pause, resume, cancel or retry a job."""
    steer = getattr(castle.jobs, action)
    return answer({"status": ACKNOWLEDGED[action], "job": steer(id)})


@router.post("/embed/test", response_model=EmbeddingTest)
def embed_test(castle: Client, asked: TextToEmbed) -> Response:
    """Have a profile's provider embed one text, and store nothing."""
    return answer(castle.embed_test(asked.text, profile=asked.profile))


@router.post("/reconcile", response_model=Reconciliation)
def reconcile(castle: Client, target: arguments.MineTarget) -> Response:
    """Compare the palace with an origin, and change nothing."""
    source, locator = target.source_and_locator()
    return answer(castle.reconcile(source, locator, target.options))
