"""Health: doctor's findings and the status, the jobs that maintain the palace, and the settings."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from starlette.responses import Response

from memcastle.config.profiles import choose_profile
from memcastle.config.settings import Settings
from memcastle.model import limits
from memcastle.model.errors import Conflict
from memcastle.model.jobs import Job
from memcastle.model.status import Finding
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit
from memcastle.wording import jobs as wording
from memcastle.wording.common import abbreviate_home
from memcastle.wording.providers import embedding_disclosure, extraction_disclosure

pages = Pages()


class Setting(NamedTuple):
    """One setting, as it is shown."""

    key: str
    value: str
    """Blank if it is not set."""
    is_default: bool


@pages.get("health")
def health(visit: Visit) -> Response:
    """Show what `doctor` finds, problems first, beside what `status` says."""
    status = visit.castle.status()
    started_at = datetime.fromisoformat(status.daemon.started_at) if status.daemon else None
    findings = visit.castle.doctor() + _known_damage(visit)
    return visit.render("health.html", findings=findings, status=status, daemon_started_at=started_at)


@pages.get("health/maintenance")
def maintenance(visit: Visit) -> Response:
    """Show the last audit, repair, embedding and extraction, and offer to start each."""
    settings = visit.castle.config.settings
    last = {kind: _last_job(visit, kind) for kind in ("audit", "repair", "embed", "extract")}
    return visit.render(
        "maintenance.html",
        last=last,
        can_apply=_is_fresh_dry_run(last["repair"]),
        is_embedding_off=not choose_profile(settings.embeddings).is_on,
        embedding_note=_embedding_note(settings),
        is_extraction_off=settings.extraction.is_off,
        extraction_note=_extraction_note(settings),
        wording=wording,
    )


@pages.post("health/audit", writes=False)
def audit(visit: Visit) -> Response:
    """Audit the palace, which changes nothing in it."""
    visit.castle.audit()
    return visit.done(visit.url("health", "maintenance"), "The audit is done.")


@pages.post("health/dry-run", writes=False)
def dry_run(visit: Visit) -> Response:
    """Find what a repair would do, which changes nothing in the palace."""
    visit.castle.repair(redact=visit.form.flag("redact"))
    return visit.done(visit.url("health", "maintenance"), "The dry run is done. Nothing was changed.")


@pages.post("health/repair")
def repair(visit: Visit) -> Response:
    """Apply the repair whose dry run the page has shown. That says whether to redact, and serves only once."""
    shown = _last_job(visit, "repair")
    if shown is None or shown.id != visit.form.text("dry_run") or not _is_fresh_dry_run(shown):
        raise Conflict(
            "repair::needs_dry_run",
            "a repair is applied only after its dry run, and this one is missing, used or out of date",
            "Start a dry run, and read what it finds.",
        )
    visit.castle.repair(apply=True, redact=shown.kind["redact"])
    return visit.done(visit.url("health", "maintenance"), "The repair is done.")


@pages.post("health/embed")
def embed(visit: Visit) -> Response:
    """Queue the embedding of the drawers that lack vectors."""
    job = visit.castle.embed(detach=True)
    visit.see_through(job)
    return visit.done(visit.url("jobs", job.id))


@pages.post("health/extract")
def extract(visit: Visit) -> Response:
    """Queue the extraction of entities and facts from the drawers that are still unread."""
    job = visit.castle.extract(detach=True)
    visit.see_through(job)
    return visit.done(visit.url("jobs", job.id))


@pages.get("health/settings")
def settings(visit: Visit) -> Response:
    """Show the settings in force, without those that may hold a secret."""
    config = visit.castle.config
    defaults = dict(_flattened(Settings().without_secrets()))
    tables: dict[str, list[Setting]] = {}
    for name, value in _flattened(config.settings.without_secrets()):
        table, _, key = name.partition(".")
        setting = Setting(key, _setting_text(value), is_default=value == defaults.get(name))
        tables.setdefault(table, []).append(setting)
    return visit.render("settings.html", tables=tables, config_file=str(config.file), error=visit.castle.config_error)


def _last_job(visit: Visit, kind: str) -> Job | None:
    return next(iter(visit.castle.jobs.list(kind=kind, limit=1)), None)


def _known_damage(visit: Visit) -> list[Finding]:
    """Return the errors that the latest audit or repair has found. `doctor` does not look that deep."""
    jobs = [job for kind in ("audit", "repair") for job in visit.castle.jobs.list("completed", kind, limit=1)]
    if not jobs:
        return []
    latest = max(jobs, key=lambda job: job.created_at)
    return [
        Finding("audit", found.check, "error", found.summary, "See the last report under Maintenance.")
        for found in wording.job_findings(latest)
        if found.status == "error"
    ]


def _is_fresh_dry_run(repair: Job | None) -> bool:
    """Return whether a repair job is a dry run that has completed a short while ago."""
    if repair is None or repair.status != "completed" or not repair.kind["dry_run"]:
        return False
    assert repair.completed_at
    return datetime.now(UTC) - repair.completed_at < timedelta(seconds=limits.WEB_DRY_RUN_SECS)


def _embedding_note(settings: Settings) -> str:
    """Say who would get the text, or why nothing can be embedded."""
    if not choose_profile(settings.embeddings).is_on:
        return "It is turned off by `embeddings.provider`."
    return embedding_disclosure(settings) or "The model runs on this machine, and is downloaded if it is not here yet."


def _extraction_note(settings: Settings) -> str:
    """Say who would get the text, or why nothing can be extracted."""
    if settings.extraction.is_off:
        return "It is turned off by `extraction.provider`."
    return extraction_disclosure(settings) or "The built-in extractor runs on this machine."


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of nested tables, with its dotted name."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _setting_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_setting_text, value))
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else abbreviate_home(str(value))
