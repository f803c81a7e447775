"""The checks of the optional part `pruning`."""

from contextlib import closing
from dataclasses import replace

import pytest

from memcastle.model.events import Observer
from memcastle.model.filing import Incoming
from memcastle.model.forgetting import Target
from memcastle.model.prune_rules import judge
from memcastle.model.pruning import PruneCriteria
from memcastle.model.records import RECORD_TYPES
from memcastle.model.threads import ThreadPlace
from memcastle.palace.optional import MEMORIES, PRUNING, Pruning
from memcastle_conformance.backends.clerk import FILER, HISTORY, KEY, Clerk, Opener, WithClerk

_EVERYTHING = PruneCriteria()


def _prune(pruning: Pruning, criteria: PruneCriteria = _EVERYTHING) -> list[str | None]:
    """Prune as the host would, and return the protection of each thread that met the criteria."""
    verdicts = list(pruning.take(criteria.sources, lambda thread: judge(thread, criteria)))
    pruning.shrink(Observer())
    return [verdict.protection for verdict in verdicts]


def _pruned_ids(clerk: Clerk) -> list[str]:
    return sorted(holding.id for holding in clerk.palace.documents.holdings(FILER) if holding.pruned)


def _in_thread(document: Incoming, place: int) -> Incoming:
    return replace(document, thread=ThreadPlace("talk", place))


class PruningSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def pruning(self, clerk: Clerk) -> Pruning:
        return clerk.part_or_skip(PRUNING)

    def test_a_thread_is_held_with_its_documents_in_order_and_a_note_with_its_versions(
        self, clerk: Clerk, pruning: Pruning
    ) -> None:
        reply = clerk.document("reply", "café", at=20, metadata={"importance": 1})
        clerk.commit(_in_thread(reply, 2), _in_thread(clerk.document("prompt", "one", "three", at=10), 1))
        clerk.palace.drawers.supersede(clerk.note("wrong").id, "right!", "suite", None)
        threads = {thread.source: thread for thread in pruning.threads([])}
        assert [drawer.text_bytes for drawer in threads[KEY.source].drawers] == [3, 5, 5]
        facts = [(doc.uri, doc.changed_at, doc.metadata) for doc in threads[KEY.source].documents]
        assert facts == [("/files/prompt", 10, {}), ("/files/reply", 20, {"importance": 1})]
        assert [(drawer.text_bytes, drawer.valid_to is None) for drawer in threads[None].drawers] == [
            (5, False),
            (6, True),
        ]
        assert [thread.source for thread in pruning.threads([KEY.source])] == [KEY.source]
        assert list(pruning.threads(["another"])) == []

    def test_what_is_pruned_leaves_every_index_and_is_filed_again_only_if_it_is_edited(
        self, clerk: Clerk, pruning: Pruning
    ) -> None:
        document = clerk.document("a", "shared", "own")
        clerk.commit(document)
        clerk.note("shared")
        clerk.embed(lambda text: bytes([len(text), 1, 1, 1]))
        assert sorted(_prune(pruning), key=str) == [None, "note"]
        assert (clerk.texts(HISTORY), clerk.found("shared", "own"), clerk.faults()) == (["shared"], ["shared"], [])
        assert [filed.revision for filed in clerk.palace.documents.lookup(FILER, ["a"])] == [document.revision]
        assert (clerk.palace.erasure.tombstones(), _pruned_ids(clerk), pruning.size() > 0) == ([], ["a"], True)

        assert clerk.file("a", "shared", "own", title="Relabelled")["unchanged"] == 1
        assert (clerk.texts(HISTORY), _pruned_ids(clerk)) == (["shared"], ["a"])
        clerk.file("a", "own", "edited")
        assert (clerk.texts(), _pruned_ids(clerk)) == (["edited", "own", "shared"], [])

    def test_what_a_mine_closed_is_history_and_what_a_person_closed_is_a_correction(
        self, clerk: Clerk, pruning: Pruning
    ) -> None:
        for id in ("edited", "removed", "replaced", "deleted"):
            clerk.file(id, id, f"rest of {id}")
        clerk.commit(replace(clerk.document("superseded", "superseded"), superseded=True))
        clerk.commit(clerk.document("edited", "rest of edited"), removed=["removed"])
        clerk.palace.drawers.supersede(clerk.drawer("replaced").id, "by hand", "suite", None)
        clerk.palace.drawers.supersede(clerk.drawer("deleted").id, None, "suite", None)
        _prune(pruning, PruneCriteria(history=True))
        closed = set(clerk.texts(HISTORY)) - set(clerk.texts())
        assert (closed, len(clerk.texts()), clerk.faults()) == ({"replaced", "deleted"}, 4, [])
        clerk.file("removed", "it is back")
        assert "it is back" in clerk.texts()

    def test_only_the_annotation_of_a_drawers_last_version_counts(self, clerk: Clerk, pruning: Pruning) -> None:
        memories = clerk.part_or_skip(MEMORIES)
        clerk.file("a", "first")
        memories.annotate(clerk.drawer("first").id, {"pinned_by": "user"})
        clerk.file("a", "second")
        assert _prune(pruning) == ["pinned"]
        memories.annotate(clerk.drawer("second").id, {"pinned_by": None})
        assert (_prune(pruning), clerk.texts(HISTORY)) == ([None], [])

    def test_an_undo_lets_documents_in_again_but_not_one_that_was_forgotten(
        self, clerk: Clerk, pruning: Pruning
    ) -> None:
        documents = [clerk.document("a", "back", at=10), clerk.document("b", "secret", at=10)]
        clerk.commit(*documents)
        _prune(pruning)
        assert clerk.palace.erasure.forget(Target("b", uris=["/files/b"])).documents == 1
        for other in (PruneCriteria(sources=("another",)), PruneCriteria(project="kiln"), PruneCriteria(before=10)):
            assert pruning.undo(other) == {}
        criteria = PruneCriteria(before=11, sources=(KEY.source,), project="ROCKET")
        assert pruning.preview_undo(criteria) == pruning.undo(criteria) == {KEY.source: 1}
        assert (clerk.palace.runs.bookmark(KEY).cursor, clerk.palace.documents.lookup(FILER, ["a"])) == (None, [])
        clerk.commit(*documents)
        assert clerk.texts(HISTORY) == ["back"]

    def test_an_export_carries_what_is_pruned(self, clerk: Clerk, pruning: Pruning, open_backend: Opener) -> None:
        clerk.file("a", "pruned")
        _prune(pruning)
        order = list(RECORD_TYPES.values())
        records = sorted(clerk.palace.transfer.dump(historical=False), key=lambda record: order.index(type(record)))
        with closing(Clerk(open_backend())) as other:
            other.palace.transfer.load(lambda: records, ("machine", "machine"))
            other.file("a", "pruned")
            assert (other.texts(HISTORY), _pruned_ids(other)) == ([], ["a"])
