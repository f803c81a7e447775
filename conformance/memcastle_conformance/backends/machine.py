"""A backend beside a model of it in a few lists, through any order of operations."""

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
    return bytes(100 * (word in text) for word in _WORDS)


class Machine(RuleBasedStateMachine):
    def __init__(self, palace: Backend) -> None:
        super().__init__()
        self.clerk, self.palace = Clerk(palace), palace
        self.current: dict[str, list[str]] = {}
        """By document, or by the id of a note."""
        self.past: dict[str, list[str]] = {}
        self.forgotten: set[str] = set()

    def teardown(self) -> None:
        try:
            assert self.clerk.faults() == []
        finally:
            self.clerk.close()

    def _become(self, id: str, texts: list[str] | None) -> None:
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
            self._become(id, texts)

    @rule(id=_IDS)
    def remove(self, id: str) -> None:
        assert self.clerk.commit(removed=[id])["removed"] == (id in self.current)
        self._become(id, None)

    @rule(text=_TEXTS)
    def note(self, text: str) -> None:
        self.current[self.clerk.note(text).id] = [text]

    @precondition(lambda self: self._notes())
    @rule(text=st.none() | _TEXTS)
    def supersede(self, text: str | None) -> None:
        new = self.palace.drawers.supersede(id := self._notes()[0], text, "suite", None).replacement
        self._become(id, None)
        self.current |= {new.id: [new.content]} if new else {}

    @rule(id=_IDS)
    def forget(self, id: str) -> None:
        erased = self.palace.erasure.forget(Target(id, uris=[f"/files/{id}"]))
        self.forgotten |= {id} if erased.documents else set()
        assert erased.drawers == len(self.current.pop(id, []) + self.past.pop(id, []))

    @rule(id=_IDS)
    def undo(self, id: str) -> None:
        assert self.palace.erasure.undo(Target(id)) == (id in self.forgotten)
        self.forgotten.discard(id)

    @precondition(lambda self: self.palace.hierarchy.wings())
    @rule()
    def delete_the_wing(self) -> None:
        self.palace.hierarchy.delete(self.palace.hierarchy.wings()[0].id, None)
        for id in [*self.current]:
            self._become(id, None)

    @rule()
    def rebuild(self) -> None:
        self.palace.upkeep.rebuild()

    @rule(word=st.sampled_from(_WORDS))
    def embed_and_look(self, word: str) -> None:
        self.clerk.embed(_vector)
        near = self.palace.drawers.many(self.palace.vectors.nearest(SPACE.id, _vector(word), HISTORY, 99))
        assert sorted(each.content for each in near) == sorted({*self.clerk.texts(HISTORY)})
        has_word = [word in each.content for each in near]
        assert has_word == sorted(has_word, reverse=True)

    @invariant()
    def holds_what_the_model_does(self) -> None:
        current = sorted(text for texts in self.current.values() for text in texts)
        every = sorted([*current, *(text for texts in self.past.values() for text in texts)])
        assert (self.clerk.texts(), self.clerk.texts(HISTORY)) == (current, every)
        assert self.clerk.found("red") == sorted({text for text in current if "red" in text})
        assert self.clerk.found("blue", where=HISTORY) == sorted({text for text in every if "blue" in text})
        filed = [each.id for each in self.palace.documents.scan(FILER, "", None, 9)]
        assert filed == sorted({*self.current} - {*self._notes()})
