"""The checks of what documents hold, and of how they follow the origin."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from memcastle.mining.prepare import Preparer, admit
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Document, Skip, Uncut
from memcastle.model.filing import Filer
from memcastle.model.times import read_instant
from memcastle_conformance.cases import Expected
from memcastle_conformance.rig import Ledger
from memcastle_conformance.trial import Trial
from memcastle_conformance.verdicts import DoesNotApply, Failed, Skipped, require_equal, require_same_documents
from memcastle_sdk.offsets import to_chars

NOBODY = Filer("", "", "", "", "wing", False, "")
_CHUNK_SIZES = (200, 6_000)


def documents(trial: Trial) -> None:
    _require_fileable(trial, trial.baseline)
    if trial.case.documents is None:
        raise Skipped("the case lists no `documents`: write them with --update")
    _require_expected(trial, trial.case.documents, trial.baseline, "the documents differ")
    if trial.case.skipped is not None:
        require_equal(sorted(trial.case.skipped), trial.skipped(), "what was skipped differs")


def _require_fileable(trial: Trial, ledger: Ledger) -> None:
    """The host would pass over these faults, to the author's surprise."""
    prepare = Preparer(NOBODY, "room", _CHUNK_SIZES[-1], clean := Cleaner(redact=True))
    for id, answer in trial.rig.normalized(ledger).items():
        if isinstance(answer, Skip):
            if answer.reason == "normalize failed":
                raise Failed(f"`normalize` failed on {id}: {answer.detail}", "Mend that line.")
            continue
        raw = ledger.documents[id]
        for outcome in (admit(raw, clean), prepare(raw, answer, [])):
            if isinstance(outcome, Skip):
                raise Failed(f"{id} cannot be filed: {outcome.reason} {outcome.detail}", "Mend that field.")
        if bad := [each for each in (raw.updated_at, answer.occurred_at) if each and read_instant(each) is None]:
            raise Failed(f"{id} has the time {bad[0]!r}", "Give times in RFC 3339, such as 2026-09-01T12:00:00Z.")


def _require_expected(trial: Trial, expected: Sequence[Expected], ledger: Ledger, what: str) -> None:
    wanted = {each.external_id: each.model_dump(exclude_unset=True) for each in expected}
    found = {each["external_id"]: each for each in trial.documents(ledger)[0]}
    for id in found.keys() & wanted.keys():
        found[id] = {key: found[id][key] for key in wanted[id]}
    require_equal(dict(sorted(wanted.items())), dict(sorted(found.items())), what)


def pure(trial: Trial) -> None:
    rig, raws = trial.rig, sorted(trial.baseline.documents.values())
    if not raws:
        raise Skipped("needs a case with a document")
    calls = len(rig.calls)

    def process(batch: list[Any]) -> dict[str, Any]:
        answers = dict(zip((raw.id for raw in batch), rig.sandbox.normalize(batch), strict=True))
        uncut = [Uncut(id, each.text, each.boundaries) for id, each in answers.items() if isinstance(each, Document)]
        cuts = dict(zip((each.id for each in uncut), rig.sandbox.chunk(uncut, _CHUNK_SIZES[0]), strict=True))
        return {id: each._asdict() | {"cuts": cuts.get(id)} for id, each in answers.items()}

    together = process(raws)
    rig.sandbox.restart()
    for raw in reversed(raws):
        require_equal(together[raw.id], process([raw])[raw.id], f"{raw.id} came out differently a second time")
    if reached := rig.calls[calls:]:
        raise Failed(f"they called the host: {' '.join(reached[0][:3])}")


def cuts(trial: Trial) -> None:
    answers = trial.rig.normalized(trial.baseline)
    uncut = [Uncut(id, each.text, each.boundaries) for id, each in answers.items() if isinstance(each, Document)]
    offsets = [(each, "boundaries", each.boundaries) for each in uncut]
    warnings = len(trial.rig.warnings)
    for size in _CHUNK_SIZES:
        offsets += [
            (each, "cuts", at or []) for each, at in zip(uncut, trial.rig.sandbox.chunk(uncut, size), strict=True)
        ]
    if said := trial.rig.warnings[warnings:]:
        raise Failed(said[0])
    for each, what, positions in offsets:
        try:
            to_chars(each.text, positions)
        except ValueError as error:
            raise Failed(f"the {what} {positions[:10]} of {each.id} are wrong: {error}") from None
    if not any(positions for _, _, positions in offsets):
        raise DoesNotApply("the source gave no boundaries and no cuts")


def revisions(trial: Trial) -> None:
    first = trial.baseline
    trial.touch_files()
    trial.rig.sandbox.restart()
    trial.rig.run(again := Ledger())
    edited = False
    for before, after in pairwise([first, again, *(stage.fresh for stage in trial.stages)]):
        old, new = trial.rig.normalized(before), trial.rig.normalized(after)
        for id in old.keys() & new.keys():
            was, now = old[id], new[id]
            if not isinstance(was, Document) or not isinstance(now, Document):
                continue
            same_revision = before.documents[id].revision == after.documents[id].revision
            if same_revision and was.text != now.text:
                raise Failed(f"the text of {id} changed, and its revision did not")
            if not same_revision and _essence(was) == _essence(now) and (after is again or was == now):
                raise Failed(f"the revision of {id} changed, and nothing else did but perhaps its file's time")
            edited |= was.text != now.text
    if not edited:
        raise Skipped("needs a step that edits a document")


def _essence(document: Document) -> Document:
    return document._replace(occurred_at=None, metadata="")


def steps(trial: Trial) -> None:
    if not trial.case.steps:
        raise Skipped("needs a case with `steps` that add, edit and delete")
    for step, (followed, fresh) in zip(trial.case.steps, trial.stages, strict=True):
        when, held = f"after the step `{step.description}`", followed.revisions()
        # What has gone from the origin may stay filed. The step's `documents` say whether it should.
        still_there = {id: revision for id, revision in held.items() if id in fresh.documents}
        require_same_documents(fresh.revisions(), still_there, f"{when}, compared with a first run")
        if step.documents is not None:
            _require_expected(trial, step.documents, followed, f"{when}, the documents differ")
    if any(step.documents is None for step in trial.case.steps):
        raise Skipped("a step lists no `documents`: write them with --update")
