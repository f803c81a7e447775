"""The routes that prune, and undo that."""

from fastapi import APIRouter, Response

from memcastle.api.common import Admin, answer
from memcastle.arguments import Arguments
from memcastle.model.pruning import Pruned, Unpruned

router = APIRouter(tags=["memory"])


class UnpruneRequest(Arguments):
    """Which threads are meant. With no criterion, that is all that were pruned."""

    older_than: str | None = None
    """An age or a date, such as `180d` or `2026-03`."""
    sources: list[str] = []
    project: str | None = None
    dry_run: bool = False


class PruneRequest(UnpruneRequest):
    """What to prune. It needs at least one criterion, and a thread must meet them all."""

    importance_below: float | None = None
    history: bool = False
    """Take only replaced and deleted drawers."""


@router.post("/prune", response_model=Pruned)
def prune(castle: Admin, body: PruneRequest) -> Response:
    """Free space by age, source and importance. Pinned memories, corrections and current notes stay."""
    plan = castle.pruning.preview(**body.model_dump(exclude={"dry_run"}))
    return answer(plan.report if body.dry_run else castle.pruning.prune(plan))


@router.post("/prune/undo", response_model=Unpruned)
def undo_pruning(castle: Admin, body: UnpruneRequest) -> Response:
    """Let what was pruned be mined again. The next mine brings back only what the origin still has."""
    return answer(castle.pruning.undo(**body.model_dump()))
