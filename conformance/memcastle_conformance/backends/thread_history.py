"""The checks of the optional part `thread_history`."""

from dataclasses import replace

from memcastle.model.filing import Incoming
from memcastle.model.threads import ThreadPlace
from memcastle.model.times import to_micros
from memcastle.palace.optional import THREAD_HISTORY
from memcastle_conformance.backends.clerk import Clerk, WithClerk


def _at(place: int, document: Incoming, *activity: tuple[str, str]) -> Incoming:
    """Return a document as a member of the thread `issue`."""
    return replace(document, thread=ThreadPlace("issue", place), activity=list(activity))


class ThreadHistorySuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    def test_versions_are_those_of_the_changed_documents_of_the_thread(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(THREAD_HISTORY)
        clerk.file("issue", "untouched")
        for first in ("old", "new"):
            clerk.commit(_at(1, clerk.document("comment", first, "stays é")))
            clerk.file("elsewhere", f"{first} and unrelated")
        clerk.commit(_at(2, clerk.document("grown", "start")))
        clerk.commit(_at(2, clerk.document("grown", "start", "more")))

        versions = {version.id: version for version in part.versions(clerk.drawer("untouched").id)}
        assert set(versions) == {clerk.drawer(text).id for text in ("old", "new", "stays é", "start", "more")}
        kept = clerk.drawer("stays é")
        assert versions[kept.id] == (kept.id, "comment", 1, to_micros(kept.valid_from), None, 8)
        assert versions[clerk.drawer("old").id].valid_to == versions[clerk.drawer("new").id].valid_from
        assert part.versions(clerk.note("written").id) == []

    def test_activity_is_that_of_the_current_documents_each_pair_once(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(THREAD_HISTORY)
        clerk.commit(
            _at(0, clerk.document("issue", "one"), ("read", "/b"), ("command", "make")),
            _at(1, clerk.document("second", "two"), ("read", "/b"), ("edited", "/a")),
            _at(2, clerk.document("third", "three"), ("command", "rewound")),
        )
        clerk.commit(removed=["third"])
        assert part.activity(clerk.drawer("two").id) == [("read", "/b"), ("command", "make"), ("edited", "/a")]
        assert part.activity(clerk.note("written").id) == []
