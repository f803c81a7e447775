"""The checks of the optional part `threads`."""

from dataclasses import replace

import pytest

from memcastle.model.filing import Incoming
from memcastle.model.forgetting import Target
from memcastle.model.queries import FileNames, Filter
from memcastle.model.records import DocumentRecord
from memcastle.model.threads import ThreadKey, ThreadPlace
from memcastle.palace.optional import THREADS, Threads
from memcastle_conformance.backends.clerk import FILER, HISTORY, Clerk, WithClerk

_SESSION = ThreadKey(FILER.source, FILER.collection, "session")


def _exchange(clerk: Clerk, text: str, thread: str = "session", place: int = 1) -> Incoming:
    document = clerk.document(text, text)
    in_thread = ThreadPlace(thread, place, "A title")
    return replace(document, kind="transcript", uri=f"/files/{thread}", thread=in_thread, activity=[("read", "a.py")])


class ThreadsSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def threads(self, clerk: Clerk) -> Threads:
        """Return the part, of a palace with two threads."""
        part = clerk.part_or_skip(THREADS)
        clerk.commit(_exchange(clerk, "one"), _exchange(clerk, "two", place=2), _exchange(clerk, "else", "other"))
        return part

    def test_a_thread_comes_back_with_drawers_and_records(self, clerk: Clerk, threads: Threads) -> None:
        origin = clerk.drawer("two").source.origin
        assert origin is not None
        assert (origin.thread, origin.place) == ("session", 2)
        records = clerk.palace.transfer.dump(historical=False)
        record = next(record for record in records if isinstance(record, DocumentRecord) and record.id == "two")
        assert (record.thread, record.place, record.thread_title) == ("session", 2, "A title")
        assert record.activity == [("read", "a.py")]
        list(records)

    def test_a_thread_is_found_by_its_id_or_its_number(self, clerk: Clerk, threads: Threads) -> None:
        clerk.commit(replace(clerk.document("issue", "text"), uri="https://git.example/Acme/Rocket/pull/4"))
        assert threads.find("session") == [_SESSION]
        assert [key.id for key in threads.find("acme/rocket#4")] == ["issue"]
        assert threads.find("acme/rocket#44") == threads.find("me/rocket#4") == threads.find("sess") == []

    @pytest.mark.parametrize("target", [Target("session", threads=[_SESSION]), Target("all", uris=["/files/session"])])
    def test_a_forgotten_thread_stays_forgotten_when_it_goes_on(
        self, clerk: Clerk, threads: Threads, target: Target
    ) -> None:
        assert clerk.palace.erasure.forget(target).documents == 2
        tally = clerk.commit(_exchange(clerk, "three"), _exchange(clerk, "more", "other"))
        assert (tally["forgotten"], clerk.texts(HISTORY)) == (1, ["else", "more"])
        clerk.palace.erasure.undo(target)
        clerk.commit(_exchange(clerk, "three"))
        assert "three" in clerk.texts()

    def test_a_project_is_forgotten_and_no_other(self, clerk: Clerk, threads: Threads) -> None:
        document = clerk.document("kept", "kept")
        clerk.commit(replace(document, placement=replace(document.placement, project="rocketry")))
        assert clerk.palace.erasure.forget(Target("project", project="rocket")).documents == 3
        assert clerk.texts(HISTORY) == ["kept"]

    def test_a_drawer_happened_when_its_document_did_or_else_when_it_began(
        self, clerk: Clerk, threads: Threads
    ) -> None:
        clerk.commit(*(clerk.document(f"at {time}", f"at {time}", at=time) for time in (-1, 0, 1)))
        clerk.note("noted")
        assert clerk.texts(Filter(happened_before=0)) == ["at -1"]
        assert clerk.texts(Filter(happened_since=0, happened_before=1)) == ["at 0"]
        assert clerk.texts(Filter(happened_since=2)) == ["else", "noted", "one", "two"]

    def test_activity_is_filtered_by_file_command_and_branch(self, clerk: Clerk, threads: Threads) -> None:
        activity = [("branch", "Fix"), ("edited", "src/My_Engine.py"), ("command", "pytest -k 100%"), ("error", "b.py")]
        clerk.commit(replace(_exchange(clerk, "work"), activity=activity))
        clerk.file("src/My_Engine.py", "code", name="src/My_Engine.py")
        for names in (FileNames("my_engine.py"), FileNames("/elsewhere", ("rocket/src/my_engine.py",))):
            assert clerk.texts(Filter(file=names)) == ["code", "work"]
        for names in (FileNames("Engine.py"), FileNames("b.py"), FileNames("/x", ("other/src/My_Engine.py",))):
            assert clerk.texts(Filter(file=names)) == []
        assert clerk.found("work", "one", where=Filter(command="TEST -k 100%")) == ["work"]
        assert clerk.texts(Filter(command="py%k")) == clerk.texts(Filter(command="pyt_st")) == []
        assert clerk.texts(Filter(branch="fix")) == ["work"]
        assert clerk.texts(Filter(branch="fi")) == []
