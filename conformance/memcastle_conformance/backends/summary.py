"""The checks of the optional part `summary`."""

from dataclasses import replace

import pytest

from memcastle.model.filing import Incoming
from memcastle.model.forgetting import Target
from memcastle.model.times import to_micros
from memcastle.palace.optional import SUMMARY, Summary
from memcastle_conformance.backends.clerk import Clerk, WithClerk


def _in_project(document: Incoming, project: str | None) -> Incoming:
    return replace(document, placement=replace(document.placement, project=project))


class SummarySuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def summary(self, clerk: Clerk) -> Summary:
        """Return the part, of a palace with four documents in two projects."""
        part = clerk.part_or_skip(SUMMARY)
        clerk.commit(
            clerk.document("long", "one", "two", "three", at=10, tags=["red"]),
            _in_project(clerk.document("short", "four", at=19, tags=["blue", "red"]), "rocket"),
            _in_project(clerk.document("other", "five", at=20, tags=["blue"]), "Boat"),
            _in_project(clerk.document("loose", "six", at=35), None),
        )
        return part

    def test_an_empty_palace_sums_up_to_nothing(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(SUMMARY)
        assert (part.latest(), part.drawers(), part.activity([0, 10], None)) == (None, 0, [0])
        assert part.projects(10) == part.sources() == part.tags(10) == []

    def test_activity_counts_a_document_once_in_the_span_of_its_time(self, summary: Summary) -> None:
        assert summary.activity([0, 10, 20, 30, 40], None) == [0, 2, 1, 1]
        assert summary.activity([0, 10, 20, 30, 40], "ROCKET") == [0, 2, 0, 0]
        assert summary.activity([11, 35], None) == [2]
        assert summary.activity([11], None) == []

    def test_groups_have_their_drawers_and_their_latest_time(self, summary: Summary) -> None:
        assert (summary.latest(), summary.drawers()) == (35, 6)
        assert summary.projects(10) == [("Boat", 1, 20), ("Rocket", 4, 19)]
        assert summary.projects(1) == [("Boat", 1, 20)]
        assert summary.sources() == [("suite", 6, 35)]
        assert summary.tags(10) == [("red", 4, 19), ("blue", 2, 20)]
        assert summary.tags(1) == [("red", 4, 19)]

    def test_what_is_written_or_has_no_date_goes_by_when_it_was_filed(self, clerk: Clerk, summary: Summary) -> None:
        clerk.file("undated", "seven", "eight")
        filed_at = to_micros(clerk.drawer("seven").valid_from)
        written_at = to_micros(clerk.note("nine").valid_from)
        assert (summary.latest(), summary.drawers()) == (written_at, 9)
        assert summary.activity([0, filed_at, written_at + 1], None) == [4, 2]
        assert summary.sources() == [("suite", 8, filed_at)]

    def test_what_is_closed_or_forgotten_no_longer_counts(self, clerk: Clerk, summary: Summary) -> None:
        clerk.commit(clerk.document("long", "one", at=5), removed=["loose", "short"])
        clerk.palace.erasure.forget(Target("other", drawer_id=clerk.drawer("five").id))
        assert (summary.latest(), summary.drawers()) == (5, 1)
        assert summary.activity([0, 10, 40], None) == [1, 0]
        assert summary.projects(10) == [("Rocket", 1, 5)]
        assert summary.sources() == [("suite", 1, 5)]
        assert summary.tags(10) == []
