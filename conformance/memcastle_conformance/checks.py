"""Every check, with its rule and its usual remedy, in the order in which they run."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memcastle.sandbox.grants import HostCall
from memcastle_conformance import acquiring, contents
from memcastle_conformance.trial import Trial
from memcastle_conformance.verdicts import Failed
from memcastle_registry.manifest import Manifest


class Check(NamedTuple):
    name: str
    run: Callable[[Trial], None]
    rule: str
    fix: str


def refused_calls(trial: Trial) -> list[HostCall]:
    """Those of `normalize` and `chunk` are another check's business."""
    return [call for call in trial.rig.calls if call.refusal == "denied" and "`normalize`" not in call.detail]


def _permissions(trial: Trial) -> None:
    if refused := refused_calls(trial):
        raise Failed(f"the host refused: {refused[0].detail}")


def unused_permissions(manifest: Manifest, calls: Iterable[HostCall]) -> Iterator[str]:
    used = {(call.capability, call.target) for call in calls if call.refusal != "denied"}
    capabilities, asked = {capability for capability, _ in used}, manifest.permissions
    if asked.filesystem.read and "files" not in capabilities:
        yield "no case read a file through `files`: drop [permissions.filesystem], unless it is for WASI"
    if asked.http and "connection" not in capabilities:
        yield "no case made a request: drop [permissions.http]"
    for host in asked.http.hosts if asked.http else ():
        if not any(kind == "connection" and target.endswith(host.lstrip("*")) for kind, target in used):
            yield f"no case made a request to {host}: drop it from `hosts`"
    for program in asked.process:
        if ("process", program) not in used:
            yield f"no case ran {program}: drop it from `process`"


CHECKS = [
    Check(
        "documents",
        contents.documents,
        "A first run gives the documents that the case lists",
        "Mend the source or, if it is right, write what it gives into the case with --update.",
    ),
    Check(
        "identity",
        acquiring.identity,
        "The same request always has the same identity",
        "Build the identity from the request alone: not from the time, chance or earlier calls.",
    ),
    Check(
        "options",
        acquiring.options,
        "An unknown option is refused",
        "Return `invalid-input` from `identify` for any option that the manifest does not declare.",
    ),
    Check(
        "paging",
        acquiring.paging,
        "Every page size gives the same documents, each once",
        "Stop at `max-documents`, carry the rest over to the next page, and give each document its own id.",
    ),
    Check(
        "resume",
        acquiring.resume,
        "Resuming from any cursor loses and repeats nothing",
        "Yield a `Checkpoint` only after all that it passes. If they overlap, wrap the stream in `filed.only_changed`.",
    ),
    Check(
        "foreign-cursor",
        acquiring.foreign_cursor,
        "A cursor that the source did not write is refused",
        "Check the cursor's shape in `acquire`, and return `invalid-cursor`.",
    ),
    Check(
        "second-run",
        acquiring.second_run,
        "A second run finds nothing new",
        "End with a `Checkpoint`, or wrap the stream in `filed.only_changed`. Keep ids and revisions stable.",
    ),
    Check(
        "pure",
        contents.pure,
        "`normalize` and `chunk` use nothing but their input",
        "Read what they need in `acquire`, and pass it in the document. Use no clock, chance or state.",
    ),
    Check(
        "cuts",
        contents.cuts,
        "Boundaries and cuts ascend, and lie inside the text",
        "Count characters in Python, and UTF-8 bytes in any other language.",
    ),
    Check(
        "faults",
        acquiring.faults,
        "A 429, a 500 or a dropped connection ends in the same documents",
        "Let a failed request raise, or at least keep the cursor from passing what it would have brought.",
    ),
    Check(
        "revisions",
        contents.revisions,
        "A revision changes exactly when the content does",
        "Use a hash of the content. A file's time or size is not one.",
    ),
    Check(
        "steps",
        contents.steps,
        "Additions, edits and deletions at the origin are followed",
        "Return what changed since the cursor, and yield `Removed` for what is gone. If the step's "
        "`documents` are wrong, use --update.",
    ),
    Check(
        "permissions",
        _permissions,
        "Only declared permissions are used",
        "Declare it under [permissions] in the manifest, or do without it.",
    ),
]
