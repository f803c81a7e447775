"""The check of a source that leaves work to tasks.

The other checks do not allow tasks, so the source does all its work in one instance there.
"""

from dataclasses import replace

from memcastle_conformance.assertions import CheckBlocked, NotApplicable, require_same_documents
from memcastle_conformance.harness import FakePalace
from memcastle_conformance.scenario import Scenario

_TASK_BYTES = 1  # So that even a small case gives many tasks.


def check_tasks(scenario: Scenario) -> None:
    """Check that the first run gives the same documents if each task runs in a fresh instance."""
    if "paging" in scenario.failed_checks:
        raise CheckBlocked
    harness = scenario.harness
    expected = scenario.baseline().revisions()
    palace = FakePalace()
    has_tasks = False
    for page in harness.pages(palace, task_bytes=_TASK_BYTES):
        if not page.tasks:
            continue
        has_tasks = True
        with harness.sibling() as sibling:
            for task in page.tasks:
                sibling.restart(scenario.clock.now)
                # A task has a cursor of its own, and files into the same documents and positions.
                list(sibling.pages(replace(palace, cursor=None), task=task))
    if not has_tasks:
        raise NotApplicable("it has no tasks")
    require_same_documents(expected, palace.revisions(), "with each task in an instance of its own")
