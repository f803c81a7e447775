"""The checks of the optional part `scrubbing`."""

import pytest

from memcastle.model.events import Observer
from memcastle.model.forgetting import Target
from memcastle.model.scrubbing import label_digest
from memcastle.palace.optional import SCRUBBING, Scrubbing
from memcastle_conformance.backends.clerk import CURRENT, Clerk, WithClerk


class ScrubbingSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def scrubbing(self, clerk: Clerk) -> Scrubbing:
        """Return the part, of a palace with one document."""
        part = clerk.part_or_skip(SCRUBBING)
        clerk.commit(clerk.document("a", "some text"))
        return part

    def test_forgetting_leaves_nothing_unfinished(self, clerk: Clerk, scrubbing: Scrubbing) -> None:
        assert clerk.palace.erasure.forget(Target("a", uris=["/files/a"])).drawers == 1
        assert scrubbing.unfinished() is None

    def test_a_deferred_scrub_is_unfinished_until_it_is_finished(self, clerk: Clerk, scrubbing: Scrubbing) -> None:
        clerk.palace.erasure.forget(Target("a", uris=["/files/a"], defer_scrub=True))
        assert clerk.palace.drawers.newest(CURRENT, 1) == []
        unfinished = scrubbing.unfinished()
        assert unfinished is not None
        assert unfinished.targets == {label_digest("a")}
        scrubbing.finish(Observer())
        assert scrubbing.unfinished() is None
