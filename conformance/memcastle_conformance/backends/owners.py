"""The checks of the optional part `owners`."""

import pytest

from memcastle.model.queries import Filter
from memcastle.palace.optional import OWNERS, WRITTEN, Owners
from memcastle_conformance.backends.clerk import HISTORY, KEY, SPACE, Clerk, WithClerk


class OwnersSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def owners(self, clerk: Clerk) -> Owners:
        """Return the part, of a palace with two mined drawers and a note."""
        part = clerk.part_or_skip(OWNERS)
        clerk.file("one", "first", tags=["odd"])
        clerk.file("two", "second")
        clerk.note("written")
        return part

    def test_only_the_unembedded_drawers_of_those_owners_are_listed(self, clerk: Clerk, owners: Owners) -> None:
        first, second, written = (clerk.drawer(text).id for text in ("first", "second", "written"))
        assert owners.unembedded(SPACE.id, HISTORY, [KEY.id], 1) == ([second], 2)
        assert owners.unembedded(SPACE.id, HISTORY, [WRITTEN, "another"], 9) == ([written], 1)
        assert owners.unembedded(SPACE.id, Filter(tags=("odd",)), [WRITTEN, KEY.id], 9) == ([first], 1)
        clerk.embed(lambda _: b"\1\0\0\0")
        assert owners.unembedded(SPACE.id, HISTORY, [WRITTEN, KEY.id], 9) == ([], 0)
