"""Check how a backend files documents, keeps their history, erases them and moves them to another palace."""

from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.stateful import run_state_machine_as_test

from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.errors import Conflict
from memcastle.model.forgetting import Target
from memcastle.model.records import RECORD_TYPES
from memcastle_conformance.backends.clerk import FILER, HISTORY, KEY, Clerk, Opener, WithClerk
from memcastle_conformance.backends.state_machine import BackendStateMachine


class FilingChecks(WithClerk):
    def test_it_does_what_a_simple_model_does(self, open_backend: Opener) -> None:
        chosen = settings(
            max_examples=12,
            stateful_step_count=25,
            derandomize=True,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(lambda: BackendStateMachine(open_backend()), settings=chosen)  # type: ignore[arg-type]

    def test_a_page_commits_with_its_cursor_positions_and_progress(self, clerk: Clerk) -> None:
        palace = clerk.palace
        before = palace.changes.latest()
        assert clerk.commit(clerk.document("a", "one", "two"), cursor="7")["created"] == 2
        assert palace.runs.bookmark(KEY).cursor == "7"
        assert palace.documents.positions(KEY.id, ["item", "other"]) == {"item": "7"}
        job = palace.jobs.get(clerk.job.id)
        assert job and job.progress.current == 1
        assert [change.kind for change in palace.changes.after(before)[0]] == ["wing", "room", "drawer"]
        assert palace.runs.sources()[0].documents == palace.info().documents == 1

    def test_records_come_in_the_order_of_their_bytes(self, clerk: Clerk) -> None:
        longest = "".join(chr(0x10000 + at * 7919 % 50_000) for at in range(limits.KEY_BYTES // 4))
        ids = ["B", "a", "a b", "a%", "a/b", "a_", "é", longest]
        clerk.commit(*(clerk.document(id, "text", name=longest + longest) for id in reversed(ids)))
        assert [filed.id for filed in clerk.palace.documents.scan(FILER, "", None, 99)] == ids
        assert [filed.id for filed in clerk.palace.documents.scan(FILER, "a", "a b", 2)] == ids[3:5]

    def test_any_text_comes_back_as_it_went_in(self, clerk: Clerk) -> None:
        text = "a\tb\r\n\\N \\. 'c' \"d\" %s :e $1 \U0001f3f0 \x7f"
        clerk.file(text, text, title=text, tags=[text], metadata={text: [1.5, None]})
        drawer = clerk.drawer(text)
        assert drawer.source.origin and drawer.source.origin.metadata == {text: [1.5, None]}
        assert (drawer.tags, drawer.source.origin.document) == ([text], text)

    def test_a_name_belongs_to_one_current_drawer(self, clerk: Clerk) -> None:
        first = clerk.note("one", "name")
        assert clerk.note("one", "name") == first
        with pytest.raises(Conflict):
            clerk.note("two", "name")
        clerk.file("a", "mined", name="name", room="notes")
        second = clerk.palace.drawers.supersede(first.id, "three", "suite", None).replacement
        assert second and clerk.palace.drawers.named(first.room, "name") == second
        assert [drawer.id for drawer in clerk.palace.drawers.versions(second.id)] == [first.id, second.id]
        with pytest.raises(Conflict):
            clerk.palace.drawers.supersede(first.id, None, "suite", None)

    def test_part_of_a_document_stays_forgotten(self, clerk: Clerk) -> None:
        secret = "the six words that must go"
        clerk.file("a", "this stays", secret)
        clerk.palace.erasure.forget(Target("part", clerk.drawer(secret).id))
        clerk.file("a", "this stays", f"new {secret}")
        assert clerk.texts(HISTORY) == ["new [forgotten]", "this stays"]
        assert [tombstone.target for tombstone in clerk.palace.erasure.tombstones()] == ["part"]

    def test_equal_texts_come_back_and_are_forgotten_apart(self, clerk: Clerk) -> None:
        clerk.file("a", "twin", "stays")
        clerk.file("a", "stays")
        first = clerk.drawer("twin")
        clerk.file("b", "twin")
        clerk.file("a", "stays", "twin")
        assert clerk.palace.drawers.copies(first.content_hash, HISTORY, 9)[1] == 3
        clerk.palace.erasure.forget(Target("part", first.id))
        clerk.palace.erasure.forget(Target("b", uris=["/files/b"]))
        assert clerk.texts(HISTORY) == ["stays", "twin"]
        assert clerk.found("twin") == ["twin"]
        assert clerk.faults() == []

    def test_rewriting_leaves_no_old_text_and_spares_notes(self, clerk: Clerk) -> None:
        clerk.file("a", "old key", title="key", metadata={"a": ["key"]})
        clerk.file("a", "new key", title="key", metadata={"a": ["key"]})
        clerk.note("typed key")

        def rule(texts: list[str]) -> list[str]:
            return [text.replace("key", "gone") for text in texts]

        assert clerk.palace.upkeep.rewrite(rule, apply=False) == 3
        assert clerk.palace.upkeep.rewrite(rule, apply=True) == 3
        assert clerk.found("key", where=HISTORY) == ["typed key"]
        assert clerk.found("gone", where=HISTORY) == ["new gone", "old gone"]
        assert clerk.faults() == []

    def test_what_it_dumps_it_loads_whole_and_once(self, clerk: Clerk, open_backend: Opener) -> None:
        for text in ("first", "second"):
            clerk.file("a", "same", text, links=[("mentions", "b"), ("mentions", "none")], name="a")
        clerk.commit(*(clerk.document(id, id) for id in "bcd"))
        clerk.commit(removed=["c"])
        clerk.palace.erasure.forget(Target("d", uris=["/files/d"]))
        clerk.palace.drawers.supersede(clerk.note("note", "n").id, "better note", "suite", ["tag"])
        records = list(clerk.palace.transfer.dump(historical=True))
        ordered = sorted(records, key=lambda record: list(RECORD_TYPES.values()).index(type(record)))
        drawers = sum(isinstance(record, Drawer) for record in records)
        with closing(open_backend()) as other:
            assert other.transfer.load(lambda: ordered, ("id", "id")).drawers == drawers
            assert other.transfer.load(lambda: ordered, ("id", "id")).kept == drawers
            assert list(other.transfer.dump(historical=True)) == records
            assert other.runs.bookmark(KEY).cursor == "1"
            versions = other.drawers.versions(clerk.drawer("second").id)
            assert [drawer.content for drawer in versions] == ["first", "second"]
