"""The checks of the optional part `thread_history`."""

from dataclasses import replace

from memcastle.model.times import to_micros
from memcastle.palace.optional import THREAD_HISTORY
from memcastle_conformance.backends.clerk import Clerk, WithClerk


class ThreadHistorySuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    def test_versions_are_those_of_the_changed_documents_of_the_thread(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(THREAD_HISTORY)
        reply = [("child-of", "issue")]
        clerk.file("issue", "untouched")
        for first in ("old", "new"):
            clerk.file("comment", first, "stays é", links=reply)
            clerk.file("elsewhere", f"{first} and unrelated")
        clerk.file("grown", "start", links=reply)
        clerk.file("grown", "start", "more", links=reply)

        versions = {version.id: version for version in part.versions(clerk.drawer("untouched").id)}
        assert set(versions) == {clerk.drawer(text).id for text in ("old", "new", "stays é", "start", "more")}
        kept = clerk.drawer("stays é")
        assert versions[kept.id] == (kept.id, "comment", 1, to_micros(kept.valid_from), None, 8)
        assert versions[clerk.drawer("old").id].valid_to == versions[clerk.drawer("new").id].valid_from
        assert part.versions(clerk.note("written").id) == []

    def test_activity_is_that_of_the_current_documents_each_pair_once(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(THREAD_HISTORY)
        reply = [("child-of", "first")]
        clerk.commit(
            replace(clerk.document("first", "one"), activity=[("read", "/b"), ("command", "make")]),
            replace(clerk.document("second", "two", links=reply), activity=[("read", "/b"), ("edited", "/a")]),
            replace(clerk.document("third", "three", links=reply), activity=[("command", "rewound")]),
        )
        clerk.commit(removed=["third"])
        assert part.activity(clerk.drawer("two").id) == [("read", "/b"), ("command", "make"), ("edited", "/a")]
        assert part.activity(clerk.note("written").id) == []
