"""Preview a prune, carry it out, and undo it."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from memcastle.model import times
from memcastle.model.errors import InvalidInput, MemcastleError, NotFound, has_code, invalid
from memcastle.model.events import Observer
from memcastle.model.jobs import Progress
from memcastle.model.memories import USUAL_IMPORTANCE
from memcastle.model.names import project_named
from memcastle.model.periods import parse_boundary
from memcastle.model.prune_rules import Verdict, judge
from memcastle.model.pruning import HeldThread, PruneCriteria, Pruned, PrunePlan, Unpruned
from memcastle.model.scrubbing import HOW_TO_FINISH
from memcastle.model.text import as_texts, count, did_you_mean, shorten, storable
from memcastle.palace.optional import PRUNING
from memcastle.palace.optional import Pruning as PruningPart
from memcastle.services.context import Context
from memcastle.services.pruning.report import PruneReport

_QUOTED_CHARS = 80
_RUN_AGAIN = "run the same prune again"


class Pruning:
    """Frees space by taking whole threads, or only their history, and keeps later runs from filing them again.

    `older_than` is an age or a date, such as `180d` or `2026-03`, and `sources` are names such as `codex`. Pinned
    memories, corrections and current notes are never taken, nor is anything else in their threads.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def preview(
        self,
        *,
        older_than: str | datetime | None = None,
        sources: str | Iterable[str] = (),
        project: str | None = None,
        importance_below: float | None = None,
        history: bool = False,
    ) -> PrunePlan:
        """Return a plan for what meets all the criteria, of which there must be one. This changes nothing.

        What was given an importance goes only with `importance_below`. What was given none counts as 0.5.
        With `history`, only replaced and deleted drawers go.
        """
        part = PRUNING.require(self._context.readable_palace(), "prune")
        criteria = self._read_criteria(older_than, sources, project)
        criteria = replace(criteria, importance_below=_checked_importance(importance_below), history=history)
        if criteria == PruneCriteria():
            help = "Give --older-than, --source, --project, --importance-below or --history."
            raise InvalidInput("prune::no_criterion", "nothing says what to prune", help)
        report = PruneReport(criteria, part.size())
        fingerprints = set()
        for thread in part.threads(criteria.sources):
            verdict = judge(thread, criteria)
            if verdict is None:
                continue
            report.add(verdict)
            if not verdict.protection:
                fingerprints.add(verdict.fingerprint)
        return PrunePlan(report.result(), criteria, frozenset(fingerprints))

    def prune(self, plan: PrunePlan, *, observer: Observer | None = None) -> Pruned:
        """Take what a plan reports, shrink the palace, and return what went.

        A thread that has changed or been protected since the preview stays. If the drawers are gone but the palace
        could not shrink, this raises `prune::unfinished`, and any later prune finishes that.
        """
        part = PRUNING.require(self._context.writable_palace(), "prune")
        observer = observer or Observer()

        def choose(thread: HeldThread) -> Verdict | None:
            verdict = judge(thread, plan.criteria)
            if verdict and (verdict.protection or verdict.fingerprint in plan.fingerprints):
                return verdict
            return None

        report = PruneReport(plan.criteria, part.size())
        for verdict in part.take(plan.criteria.sources, choose):
            report.add(verdict)
            observer.progress(Progress(report.threads, plan.report.threads))
        result = report.result()
        observer.progress(Progress(result.threads, None, "shrinking the palace"))
        _shrink(part, observer, result)
        return replace(result, bytes_after=part.size(), spared=plan.report.threads - result.threads)

    def undo(
        self,
        *,
        older_than: str | datetime | None = None,
        sources: str | Iterable[str] = (),
        project: str | None = None,
        dry_run: bool = False,
    ) -> Unpruned:
        """Let the next mine file what was pruned again, as far as its origin still has it. What was forgotten stays so.

        Without criteria, this is about all that was pruned.
        """
        palace = self._context.readable_palace() if dry_run else self._context.writable_palace()
        part = PRUNING.require(palace, "prune")
        criteria = self._read_criteria(older_than, sources, project)
        by_source = part.preview_undo(criteria) if dry_run else part.undo(criteria)
        return Unpruned(sum(by_source.values()), dict(sorted(by_source.items())))

    def _read_criteria(
        self, older_than: str | datetime | None, sources: str | Iterable[str], project: str | None
    ) -> PruneCriteria:
        """Check the criteria that a prune and an undo share. An empty one is refused, since it would widen a prune."""
        if project is not None:
            project = project_named(storable(project).strip())
            if not project:
                raise invalid("the project is empty", "Name a project, or leave that out.")
        return PruneCriteria(
            before=None if older_than is None else _read_age(older_than),
            sources=tuple(self._mined_source(name) for name in as_texts(sources)),
            project=project,
        )

    def _mined_source(self, typed: str) -> str:
        """Return the name of a source that has been mined into this palace, or raise."""
        known = sorted({mined.source for mined in self._context.palace.runs.sources()})
        name = typed.strip().lower()
        if name in known:
            return name
        choices = f"The palace has {', '.join(known)}." if known else "Nothing has been mined yet."
        message = f"nothing has been mined with a source named {shorten(storable(typed), _QUOTED_CHARS)!r}"
        raise NotFound("prune::source_not_found", message, did_you_mean(name, known) + choices)


def _read_age(older_than: str | datetime) -> times.Micros:
    now = times.now()
    before = parse_boundary(older_than, "--older-than", now)
    if before > now:
        help = "Give an age such as 180d, or a date in the past."
        raise invalid("--older-than: that is in the future, so everything is older", help)
    return before


def _checked_importance(importance: float | None) -> float | None:
    if importance is not None and not 0 < importance <= 1:
        help = f"Give a number above 0 and up to 1. What has no importance counts as {USUAL_IMPORTANCE}."
        raise invalid(f"--importance-below: {importance:g} is out of range", help)
    return importance


def _shrink(part: PruningPart, observer: Observer, result: Pruned) -> None:
    """Shrink the palace, or raise an error that says what has been done all the same."""
    try:
        part.shrink(observer)
    except MemcastleError as error:
        message = f"pruned {count(result.drawers, 'drawer')}, but the palace has not shrunk: {error.message}"
        if has_code(error, "forget::unfinished"):
            help = error.help.replace(HOW_TO_FINISH, _RUN_AGAIN)
        else:
            help = f"{error.help} To finish, {_RUN_AGAIN}."
        raise type(error)("prune::unfinished", message, help) from None
