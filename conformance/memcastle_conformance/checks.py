"""Every check, with its rule and its usual remedy, in the order in which they run."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memcastle.sandbox.grants import HostCall
from memcastle_conformance import (
    acquire_checks,
    catching_up_checks,
    content_checks,
    held_check,
    loss_check,
    task_check,
    thread_check,
)
from memcastle_conformance.assertions import CheckFailed
from memcastle_conformance.scenario import Scenario
from memcastle_registry.manifest import Manifest


class Check(NamedTuple):
    """One rule for sources. `run` returns if the source keeps it, and else raises `CheckFailed` or `CheckSkipped`."""

    name: str
    run: Callable[[Scenario], None]
    rule: str
    fix: str
    warns_under_1_0: bool = False
    """A source for contract 1.0 was never held to this rule, so breaking it is only a warning there."""


def _check_permissions(scenario: Scenario) -> None:
    """Check that the host denied no call in any of the case's runs, even if the source went on without it."""
    scenario.require_no_denial()
    # `pure` sees only the documents of the first run.
    impure = [call for call in scenario.harness.calls if call.refusal == "denied"]
    if impure and "pure" not in scenario.failed_checks:
        raise CheckFailed(f"the host refused: {impure[0].detail}", "Read it in `acquire`, and pass it in the document.")


def unused_permissions(manifest: Manifest, calls: Iterable[HostCall]) -> Iterator[str]:
    """Yield a warning for each permission in the manifest that none of these calls used."""
    permissions = manifest.permissions
    allowed = [call for call in calls if call.refusal != "denied"]
    origins = {call.target for call in allowed if call.capability == "connection"}
    programs = {call.target for call in allowed if call.capability == "process"}

    used = {call.capability for call in allowed}
    if permissions.filesystem.read and not used & {"files", "sqlite"}:
        yield "no case read a file through `files`: drop [permissions.filesystem], unless it is for WASI"
    if permissions.sqlite and "sqlite" not in used:
        yield "no case opened a database: drop [permissions.sqlite]"
    if permissions.git and not permissions.git.option and "git" not in used:
        yield "no case read a repository: drop [permissions.git]"
    if permissions.http:
        if not origins:
            yield "no case made a request: drop [permissions.http]"
        for host in permissions.http.hosts:
            if not any(origin.endswith(host.lstrip("*")) for origin in origins):
                yield f"no case made a request to {host}: drop it from `hosts`"
    for program in permissions.process:
        if program not in programs:
            yield f"no case ran {program}: drop it from `process`"


# The order matters. Those from `revisions` on change the origin, so they follow the checks that need it unchanged,
# and `permissions` is last because it looks at the host calls of all the others. `pure` ends the running instances,
# so it follows the checks that can share them.
CHECKS = [
    Check(
        "documents",
        content_checks.check_documents,
        "A first run gives the documents that the case lists",
        "Mend the source or, if it is right, write what it gives into the case with --update.",
    ),
    Check(
        "identity",
        acquire_checks.check_identity,
        "The same request always has the same identity",
        "Build the identity from the request alone: not from the time, chance or earlier calls.",
    ),
    Check(
        "options",
        acquire_checks.check_options,
        "An unknown option is refused",
        "Return `invalid-input` from `identify` for any option that the manifest does not declare.",
    ),
    Check(
        "paging",
        acquire_checks.check_paging,
        "Every page size gives the same documents, each once",
        "Stop at `max-documents`, carry the rest over to the next page, and give each document its own id.",
    ),
    Check(
        "resume",
        acquire_checks.check_resume,
        "Resuming from any cursor loses and repeats nothing",
        "Yield a `Checkpoint` only after all that it passes. If they overlap, wrap the stream in `filed.only_changed`.",
    ),
    Check(
        "foreign-cursor",
        acquire_checks.check_foreign_cursor,
        "A cursor that the source did not write is refused",
        "Check the cursor's shape in `acquire`, and return `invalid-cursor`.",
    ),
    Check(
        "second-run",
        acquire_checks.check_second_run,
        "A second run finds nothing new",
        "End with a `Checkpoint`, or wrap the stream in `filed.only_changed`. Keep ids and revisions stable.",
    ),
    Check(
        "checkpoints",
        catching_up_checks.check_checkpoints,
        "An incremental source that pages through a server saves its place",
        "Yield a `Checkpoint` after each page, and start from `run.cursor`. If the server can only be read from "
        'the start, add `"exempt": ["checkpoints"]` to the case.',
        warns_under_1_0=True,
    ),
    Check(
        "cuts",
        content_checks.check_cuts,
        "Boundaries and cuts ascend, and lie inside the text",
        "Count characters in Python, and UTF-8 bytes in any other language.",
    ),
    Check(
        "mine",
        held_check.check_mine,
        "The calls that a mine makes give the same documents",
        "Let `normalize` and `chunk` work on any batch of documents, and `chunk` at any size.",
    ),
    Check(
        "tasks",
        task_check.check_tasks,
        "Tasks give the same documents in any instance",
        "Put all that `run_task` needs into the task's value, and leave each document either to `acquire` or to tasks.",
    ),
    Check(
        "pure",
        content_checks.check_pure,
        "`normalize` and `chunk` use nothing but their input",
        "Read what they need in `acquire`, and pass it in the document. Use no clock, chance or state.",
    ),
    Check(
        "faults",
        acquire_checks.check_faults,
        "A 429, a 500 or a dropped connection ends in the same documents",
        "Let a failed request raise, or at least keep the cursor from passing what it would have brought.",
    ),
    Check(
        "revisions",
        content_checks.check_revisions,
        "A revision changes exactly when the content does",
        "Use a hash of the content. A file's time or size is not one, and the time of the run is no content.",
    ),
    Check(
        "steps",
        content_checks.check_steps,
        "Additions, edits and deletions at the origin are followed",
        "Return what changed since the cursor, and yield `Removed` for what is gone. If the step's "
        "`documents` are wrong, use --update.",
    ),
    Check(
        "full",
        catching_up_checks.check_full,
        "A full run trusts no shortcut, and finds deletions",
        "When `run.full` is set, read every item again, whatever `filed` says of its id or state. "
        'If documents never change, add `"exempt": ["full"]` to the case.',
        warns_under_1_0=True,
    ),
    Check(
        "no-loss",
        loss_check.check_no_loss,
        "Every acquired document ends as drawers or as a skip",
        "Put what it says into `text`, its title and properties too, or return a `Skip` from `normalize`.",
    ),
    Check(
        "threads",
        thread_check.check_threads,
        "Threads, activity and workspaces are well formed",
        "Give a thread an `id`, and a workspace a `folder`. The contract's `document.extra` has the other keys.",
    ),
    Check(
        "permissions",
        _check_permissions,
        "Only declared permissions are used",
        "Declare it under [permissions] in the manifest, or do without it.",
    ),
]
