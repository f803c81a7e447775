"""Run a backend through any order of operations, beside a model of it in a few lists."""

from collections import Counter

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from memcastle.model.forgetting import Target
from memcastle.model.vectors import Vector
from memcastle.palace.backend import Backend
from memcastle_conformance.backends.clerk import FILER, HISTORY, SPACE, Clerk

_WORDS = ["red", "green", "blue", "grey"]
_IDS = st.sampled_from("abc")
_TEXTS = st.lists(st.sampled_from(_WORDS), min_size=1, max_size=2).map(" ".join)


def _vector(text: str) -> Vector:
    return bytes(100 if word in text else 0 for word in _WORDS)


class BackendStateMachine(RuleBasedStateMachine):
    """Each rule changes the backend and the model alike, and the invariant compares them."""

    def __init__(self, palace: Backend) -> None:
        super().__init__()
        self.clerk = Clerk(palace)
        self.palace = palace
        self.current: dict[str, list[str]] = {}
        """The current texts, by the id of their document (one letter) or of their note."""
        self.past: dict[str, list[str]] = {}
        self.forgotten: set[str] = set()

    def teardown(self) -> None:
        try:
            assert self.clerk.faults() == []
        finally:
            self.clerk.close()

    def _replace_texts(self, id: str, texts: list[str] | None) -> None:
        """In the model, give a document new texts or, with `None`, end it. What it loses goes into history."""
        gone = Counter(self.current.pop(id, [])) - Counter(texts)
        self.past.setdefault(id, []).extend(gone.elements())
        if texts is not None:
            self.current[id] = texts

    def _notes(self) -> list[str]:
        return [id for id in self.current if len(id) > 1]

    @rule(id=_IDS, texts=st.lists(_TEXTS, max_size=4), room=st.sampled_from(["room", "hall"]))
    def file(self, id: str, texts: list[str], room: str) -> None:
        self.clerk.file(id, *texts, name="one name", room=room)
        if id not in self.forgotten:
            self._replace_texts(id, texts)

    @rule(id=_IDS)
    def remove(self, id: str) -> None:
        assert self.clerk.commit(removed=[id])["removed"] == (id in self.current)
        self._replace_texts(id, None)

    @rule(text=_TEXTS)
    def note(self, text: str) -> None:
        self.current[self.clerk.note(text).id] = [text]

    @precondition(lambda self: self._notes())
    @rule(text=st.none() | _TEXTS)
    def supersede(self, text: str | None) -> None:
        id = self._notes()[0]
        new = self.palace.drawers.supersede(id, text, "suite", None).replacement
        self._replace_texts(id, None)
        if new:
            self.current[new.id] = [new.content]

    @rule(id=_IDS)
    def forget(self, id: str) -> None:
        erased = self.palace.erasure.forget(Target(id, uris=[f"/files/{id}"]))
        if erased.documents:
            self.forgotten.add(id)
        assert erased.drawers == len(self.current.pop(id, []) + self.past.pop(id, []))

    @rule(id=_IDS)
    def undo(self, id: str) -> None:
        assert self.palace.erasure.undo(Target(id)) == (id in self.forgotten)
        self.forgotten.discard(id)

    @precondition(lambda self: self.palace.hierarchy.wings())
    @rule()
    def delete_the_wing(self) -> None:
        self.palace.hierarchy.delete(self.palace.hierarchy.wings()[0].id, None)
        for id in list(self.current):
            self._replace_texts(id, None)

    @rule()
    def rebuild(self) -> None:
        self.palace.upkeep.rebuild()

    @rule(word=st.sampled_from(_WORDS))
    def embed_and_look(self, word: str) -> None:
        self.clerk.embed(_vector)
        near = self.palace.drawers.many(self.palace.vectors.nearest(SPACE.id, _vector(word), HISTORY, 99))
        assert sorted(drawer.content for drawer in near) == sorted(set(self.clerk.texts(HISTORY)))
        has_word = [word in drawer.content for drawer in near]
        assert has_word == sorted(has_word, reverse=True)

    @invariant()
    def holds_what_the_model_does(self) -> None:
        current = sorted(text for texts in self.current.values() for text in texts)
        every = sorted([*current, *(text for texts in self.past.values() for text in texts)])
        assert (self.clerk.texts(), self.clerk.texts(HISTORY)) == (current, every)
        assert self.clerk.found("red") == sorted({text for text in current if "red" in text})
        assert self.clerk.found("blue", where=HISTORY) == sorted({text for text in every if "blue" in text})
        filed = [document.id for document in self.palace.documents.scan(FILER, "", None, 9)]
        assert filed == sorted(set(self.current) - set(self._notes()))
