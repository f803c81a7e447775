"""The checks of the optional part `paging`."""

import pytest

from memcastle.model.drawers import Drawer
from memcastle.model.forgetting import Target
from memcastle.model.paging import DrawerPosition
from memcastle.model.queries import Filter
from memcastle.model.times import to_micros
from memcastle.palace.optional import PAGING, Paging
from memcastle_conformance.backends.clerk import CURRENT, Clerk, WithClerk


def _position(drawer: Drawer) -> DrawerPosition:
    return DrawerPosition(to_micros(drawer.valid_from), drawer.id)


class PagingSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def paging(self, clerk: Clerk) -> Paging:
        """Return the part, of a palace with four drawers at each of three times."""
        part = clerk.part_or_skip(PAGING)
        documents = [clerk.document(str(n), f"text {n}", at=n % 3, tags=[str(n % 2)]) for n in range(12)]
        clerk.commit(*documents)
        return part

    @pytest.mark.parametrize("where", [CURRENT, Filter(tags=("1",))], ids=["all", "filtered"])
    def test_paging_goes_on_in_the_order_of_newest(self, clerk: Clerk, paging: Paging, where: Filter) -> None:
        drawers = clerk.palace.drawers.newest(where, 99)
        for following, drawer in enumerate(drawers, 1):
            assert paging.drawers_after(where, _position(drawer), 3) == drawers[following : following + 3]

    def test_paging_goes_on_from_a_drawer_that_has_ended(self, clerk: Clerk, paging: Paging) -> None:
        drawers = clerk.palace.drawers.newest(CURRENT, 99)
        clerk.palace.drawers.supersede(drawers[5].id, None, "suite", None)
        assert paging.drawers_after(CURRENT, _position(drawers[5]), 99) == drawers[6:]

    def test_paging_misses_nothing_after_a_drawer_that_was_erased(self, clerk: Clerk, paging: Paging) -> None:
        drawers = clerk.palace.drawers.newest(CURRENT, 99)
        clerk.palace.erasure.forget(Target("one", drawers[5].id))
        assert paging.drawers_after(CURRENT, _position(drawers[5]), 99) == [drawers[4], *drawers[6:]]
