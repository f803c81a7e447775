"""The conformance suite for storage backends. It needs pytest and Hypothesis.

Subclass `BackendSuite` in a test module, with a fixture `open_backend`: a function that returns a new,
empty backend each time.
"""

import pytest

pytest.register_assert_rewrite(__name__)

from memcastle_conformance.backends.console import ConsoleSuite  # noqa: E402
from memcastle_conformance.backends.diaries import DiariesSuite  # noqa: E402
from memcastle_conformance.backends.filing import FilingChecks  # noqa: E402
from memcastle_conformance.backends.graph import KnowledgeGraphSuite  # noqa: E402
from memcastle_conformance.backends.holdings import HoldingsSuite  # noqa: E402
from memcastle_conformance.backends.jobs import JobChecks  # noqa: E402
from memcastle_conformance.backends.memories import MemoriesSuite  # noqa: E402
from memcastle_conformance.backends.moving import MovingSuite  # noqa: E402
from memcastle_conformance.backends.owners import OwnersSuite  # noqa: E402
from memcastle_conformance.backends.paging import PagingSuite  # noqa: E402
from memcastle_conformance.backends.pruning import PruningSuite  # noqa: E402
from memcastle_conformance.backends.reading import ReadingSuite  # noqa: E402
from memcastle_conformance.backends.redaction_history import RedactionHistorySuite  # noqa: E402
from memcastle_conformance.backends.scrubbing import ScrubbingSuite  # noqa: E402
from memcastle_conformance.backends.search import SearchChecks  # noqa: E402
from memcastle_conformance.backends.short_ids import ShortIdsSuite  # noqa: E402
from memcastle_conformance.backends.snapshots import SnapshotsSuite  # noqa: E402
from memcastle_conformance.backends.summary import SummarySuite  # noqa: E402
from memcastle_conformance.backends.terms import TermsSuite  # noqa: E402
from memcastle_conformance.backends.thread_history import ThreadHistorySuite  # noqa: E402
from memcastle_conformance.backends.threads import ThreadsSuite  # noqa: E402

__all__ = [
    "BackendSuite",
    "ConsoleSuite",
    "DiariesSuite",
    "HoldingsSuite",
    "KnowledgeGraphSuite",
    "MemoriesSuite",
    "MovingSuite",
    "OwnersSuite",
    "PagingSuite",
    "PruningSuite",
    "ReadingSuite",
    "RedactionHistorySuite",
    "ScrubbingSuite",
    "ShortIdsSuite",
    "SnapshotsSuite",
    "SummarySuite",
    "TermsSuite",
    "ThreadHistorySuite",
    "ThreadsSuite",
]


class BackendSuite(
    FilingChecks,
    SearchChecks,
    JobChecks,
    OwnersSuite,
    PagingSuite,
    ScrubbingSuite,
    RedactionHistorySuite,
    ThreadsSuite,
    ShortIdsSuite,
    ReadingSuite,
    ThreadHistorySuite,
    TermsSuite,
    MovingSuite,
    PruningSuite,
    SummarySuite,
    MemoriesSuite,
    KnowledgeGraphSuite,
    ConsoleSuite,
    DiariesSuite,
    HoldingsSuite,
    SnapshotsSuite,
):
    """The checks of version 1 of the protocol, and of each optional part that the backend declares."""
