"""The checks of `identify` and `acquire`."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from memcastle.model import limits
from memcastle.model.contract import SourceError
from memcastle_conformance.rig import Ledger
from memcastle_conformance.tapes import FAULTS
from memcastle_conformance.trial import Trial
from memcastle_conformance.verdicts import DoesNotApply, Failed, Skipped, listed, require_equal, require_same_documents

_FOREIGN_CURSORS = ('"not a cursor"', '{"from": "another source"}')


def identity(trial: Trial) -> None:
    sandbox, request = trial.rig.sandbox, trial.rig.request
    answers = [sandbox.identify(request), sandbox.identify(request)]
    sandbox.restart()
    for later in (answers[1], sandbox.identify(request)):
        require_equal(answers[0]._asdict(), later._asdict(), "the same request gave another identity")


def options(trial: Trial) -> None:
    request = trial.rig.request
    unknown = request._replace(options={**request.options, "no-such-option": "1"})
    _require_error(lambda: trial.rig.sandbox.identify(unknown), "invalid-input", "the option no-such-option")


def foreign_cursor(trial: Trial) -> None:
    for cursor in _FOREIGN_CURSORS:
        pages = trial.rig.pages(Ledger(cursor=cursor))
        _require_error(pages.__next__, "invalid-cursor", f"the cursor {cursor}")


def _require_error(call: Callable[[], object], kind: str, what: str) -> None:
    try:
        call()
    except SourceError as error:
        if error.kind != kind:
            raise Failed(f"{what} gave `{error.kind}`, not `{kind}`: {error.message}") from None
    else:
        raise Failed(f"{what} was accepted")


def paging(trial: Trial) -> None:
    expected = _at_least_two(trial)
    for size in sorted({1, 2, trial.case.limit, limits.PAGE_DOCUMENTS}):
        pages = list(trial.rig.pages(ledger := Ledger(), size))
        if (largest := max(len(page.documents) for page in pages)) > size:
            raise Failed(f"a page of at most {size} had {largest} documents")
        returned = Counter((raw.id, raw.revision) for page in pages for raw in page.documents)
        if twice := {id for (id, _), times in returned.items() if times > 1}:
            raise Failed(f"with pages of {size}, these came twice: {listed(twice)}")
        require_same_documents(expected, ledger.revisions(), f"with pages of {size}")


def resume(trial: Trial) -> None:
    _at_least_two(trial)
    whole = Ledger()
    stops = [whole.copy() for page in trial.rig.pages(whole, 1) if not page.done]
    for number, ledger in enumerate(stops, 1):
        before, when = ledger.revisions(), f"resuming after page {number} of {len(stops) + 1}"
        trial.rig.sandbox.restart()
        returned = trial.rig.run(ledger)
        require_same_documents(whole.revisions(), ledger.revisions(), when)
        repeated = {raw.id for raw in returned if before.get(raw.id) == raw.revision}
        if repeated and trial.manifest.capabilities.incremental:
            raise Failed(f"{when} repeated: {listed(repeated)}")


def second_run(trial: Trial) -> None:
    ledger = trial.baseline
    if not (before := ledger.revisions()):
        raise Skipped("needs a case with a document")
    trial.rig.sandbox.restart()
    returned = trial.rig.run(ledger)
    require_same_documents(before, ledger.revisions(), "after a second run")
    if returned and trial.manifest.capabilities.incremental:
        raise Failed(f"the source is `incremental`, but returned again: {listed({raw.id for raw in returned})}")


def faults(trial: Trial) -> None:
    """Each request in turn fails for longer than the host retries, and the next run is undisturbed."""
    if (tape := trial.tape) is None:
        raise DoesNotApply("the source makes no requests")
    expected, tape.sent = trial.baseline.revisions(), 0
    trial.rig.run(Ledger())
    if not (requests := tape.sent):
        raise Skipped("needs a case that makes a request")
    try:
        for fault in FAULTS:
            tape.sent, tape.fault = 0, lambda number, fault=fault: fault if number % 2 else None  # type: ignore[misc]
            trial.rig.run(ledger := Ledger())
            require_same_documents(expected, ledger.revisions(), f"with a passing {fault} before each reply")
            for first in range(1, requests + 1):
                failing = dict.fromkeys(range(first, first + limits.HTTP_TRIES), fault)
                tape.sent, tape.fault = 0, failing.get
                with suppress(SourceError):
                    trial.rig.run(ledger := Ledger())
                failing.clear()
                trial.rig.run(ledger)
                require_same_documents(
                    expected, ledger.revisions(), f"after a lasting {fault} at request {first}, and another run"
                )
    finally:
        tape.fault = lambda number: None


def _at_least_two(trial: Trial) -> dict[str, str]:
    if len(revisions := trial.baseline.revisions()) < 2:
        raise Skipped("needs a case with two documents or more")
    return revisions
