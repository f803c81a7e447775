"""Run every check on every case of a source's project."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from memcastle.authoring.build import built
from memcastle.config.config import Config
from memcastle.config.load import load_config
from memcastle.model.contract import SourceError
from memcastle.model.errors import SourceFailed, invalid
from memcastle.model.events import Observer
from memcastle.sandbox.grants import HostCall
from memcastle_conformance.cases import CASE_FILE, Case, find_cases, read_json, write_json
from memcastle_conformance.checks import CHECKS, Check, refused_calls, unused_permissions
from memcastle_conformance.live import live_grant
from memcastle_conformance.reports import Outcome, Report
from memcastle_conformance.rig import Ledger
from memcastle_conformance.trial import BeforeStep, Trial, set_up
from memcastle_conformance.verdicts import DoesNotApply, Failed, Skipped


def check_source(
    folder: str | os.PathLike[str],
    *,
    build: bool = True,
    component: bool = False,
    update: bool = False,
    record: bool = False,
    endpoint: str | None = None,
    from_env: str | None = None,
    before_step: BeforeStep | None = None,
    config: Config | None = None,
    observer: Observer | None = None,
) -> Report:
    """Check the source in a project's folder.

    `update` writes what the source gives into its cases. `record` sends its requests to the real
    server, at `endpoint` and with the credential in the variable `from_env`, and saves the exchanges.
    """
    folder, config, observer = Path(folder), config or load_config(), observer or Observer()
    package = built(folder, build=build, component=component)
    manifest = package.manifest
    if (endpoint or from_env) and not record:
        raise invalid("an endpoint and a credential are only for recording", "Add --record.")
    if record and not manifest.permissions.http:
        raise invalid(f"{package.name} makes no requests, so there is nothing to record", "Leave out --record.")
    live = live_grant(manifest, config, endpoint, from_env) if record else None
    outcomes: list[Outcome] = []
    calls: list[HostCall] = []
    for place, case in find_cases(folder / manifest.test.fixtures):
        with set_up(package, place, case, config, live, before_step, observer) as trial:
            outcomes += _run_checks(trial, place if update else None)
            calls += trial.rig.calls
            # A recording that failed from the start would only replace a good one.
            if trial.tape and "first_run" in vars(trial):
                trial.tape.save()
    sound = all(outcome.status != "failed" for outcome in outcomes)
    return Report(package.name, outcomes, list(unused_permissions(manifest, calls)) if sound else [])


def _run_checks(trial: Trial, update_in: Path | None) -> Iterator[Outcome]:
    stopped = False
    for check in CHECKS:
        if stopped and check.name != "permissions":
            yield Outcome(check.name, trial.case.name, "skipped", check.rule, "an earlier failure is in the way")
            continue
        try:
            if update_in and check.name in ("documents", "steps"):
                trial.case = _update(trial, update_in, steps=check.name == "steps")
            check.run(trial)
            yield Outcome(check.name, trial.case.name, "passed", check.rule)
        except Skipped as skip:
            applies = not isinstance(skip, DoesNotApply)
            yield Outcome(check.name, trial.case.name, "skipped", check.rule, str(skip), applies=applies)
        except (Failed, SourceError, SourceFailed) as error:
            # Without a first run there is nothing to compare with, and a stopped sandbox runs nothing.
            stopped = isinstance(error, SourceFailed) or "first_run" not in vars(trial)
            if stopped and refused_calls(trial):
                yield Outcome(check.name, trial.case.name, "skipped", check.rule, "a permission is missing")
            else:
                yield _failure(trial, check, error)


def _failure(trial: Trial, check: Check, error: Failed | SourceError | SourceFailed) -> Outcome:
    if trial.tape and trial.tape.missing:
        detail = f"{trial.tape.missing[0]} is not in the recording"
        fix = "Record the case again, with --record."
        trial.tape.missing.clear()
    elif isinstance(error, Failed):
        detail, fix = str(error), error.fix or check.fix
    else:
        detail = error.message
        fix = error.help or "Mend the source so that it gets through this case."
    return Outcome(check.name, trial.case.name, "failed", check.rule, trial.portable(detail), fix)


def _update(trial: Trial, folder: Path, *, steps: bool) -> Case:
    def listed(ledger: Ledger) -> list[dict[str, Any]]:
        return [
            {key: value for key, value in each.items() if value or key == "segments"}
            for each in trial.documents(ledger)[0]
        ]

    saved = read_json(folder / CASE_FILE)
    if steps:
        for step, stage in zip(saved.get("steps", []), trial.stages, strict=True):
            step["documents"] = listed(stage.followed)
    else:
        saved |= {"skipped": trial.skipped(), "documents": listed(trial.baseline)}
        with suppress(KeyError):
            saved["steps"] = saved.pop("steps")  # They read best last.
    write_json(folder / CASE_FILE, saved)
    return Case.model_validate(saved)
