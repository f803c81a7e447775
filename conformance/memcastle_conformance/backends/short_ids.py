"""The checks of the optional part `short_ids`."""

import pytest

from memcastle.palace.optional import SHORT_IDS, ShortIds
from memcastle_conformance.backends.clerk import Clerk, WithClerk


class ShortIdsSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def short_ids(self, clerk: Clerk) -> ShortIds:
        return clerk.part_or_skip(SHORT_IDS)

    def test_an_id_is_found_by_its_last_digits(self, clerk: Clerk, short_ids: ShortIds) -> None:
        drawer = clerk.note("old")
        clerk.palace.drawers.supersede(drawer.id, "new", "suite", None)
        digits = drawer.id.replace("-", "")
        assert short_ids.drawers(digits[-7:]) == short_ids.drawers(digits[-14:]) == [drawer.id]
        other_digit = "1" if digits[-8] == "0" else "0"
        assert short_ids.drawers(other_digit + digits[-7:]) == short_ids.jobs(digits[-7:]) == []
        assert short_ids.jobs(clerk.job.id[-7:]) == [clerk.job.id]
