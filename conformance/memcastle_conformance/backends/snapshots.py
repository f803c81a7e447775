"""The checks of the optional part `snapshots`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from memcastle.model.queries import Filter
from memcastle.palace.optional import SNAPSHOTS
from memcastle_conformance.backends.clerk import Clerk, WithClerk


class SnapshotsSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    def test_the_reads_of_a_snapshot_miss_what_another_thread_writes_meanwhile(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(SNAPSHOTS)
        clerk.commit(clerk.document("a", "one"))

        def count() -> int:
            return len(clerk.palace.drawers.newest(Filter(), 10))

        def work() -> list[int]:
            before = count()
            with ThreadPoolExecutor(1) as other:
                other.submit(clerk.commit, clerk.document("b", "two")).result()
                return [before, count(), part.read(count), other.submit(count).result()]

        assert part.read(work) == [1, 1, 1, 2]
        assert count() == 2

    def test_a_snapshot_ends_when_its_work_raises(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(SNAPSHOTS)
        clerk.commit(clerk.document("a", "one"))
        with pytest.raises(IndexError):
            part.read(lambda: clerk.palace.drawers.newest(Filter(), 10)[1])
        clerk.commit(clerk.document("b", "two"))
        assert len(clerk.palace.drawers.newest(Filter(), 10)) == 2
