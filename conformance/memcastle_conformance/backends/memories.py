"""The checks of the optional part `memories`."""

from contextlib import closing
from dataclasses import replace

import pytest

from memcastle.model.drawers import Annotation, Drawer, DrawerSource, NewDrawer, replacement_for
from memcastle.model.errors import Conflict
from memcastle.model.forgetting import Target
from memcastle.model.queries import Filter
from memcastle.palace.backend import Backend
from memcastle.palace.optional import MEMORIES, Memories
from memcastle_conformance.backends.clerk import CURRENT, HISTORY, Clerk, Opener, WithClerk, copy_palace

_SUPERSEDED = {"ending": "superseded", "ended_by": "user", "reason": None}
_RETRACTED = {"ending": "retracted", "ended_by": "agent", "reason": "it was wrong"}


def _new(text: str, name: str | None = None, project: str | None = None) -> NewDrawer:
    return NewDrawer("wing", project or "memories", text, DrawerSource("note"), "suite", name, project)


def _links(palace: Backend, drawer: Drawer, where: Filter = CURRENT) -> list[tuple[str, str, str | None]]:
    """Return the direction and the kind of each link of a drawer, with the text at its other end."""
    return [
        ("to" if edge.start == drawer.id else "from", edge.kind, other.content if other else None)
        for edge, other in palace.drawers.neighbours(drawer.id, where, 100)
    ]


class MemoriesSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def memories(self, clerk: Clerk) -> Memories:
        return clerk.part_or_skip(MEMORIES)

    def test_an_annotation_changes_field_by_field_and_is_searched(self, clerk: Clerk, memories: Memories) -> None:
        written = memories.remember(_new("one"), {"type": "decision", "description": "about kilns"})
        again = memories.remember(_new("one"), {"importance": 0.3})
        assert (written.created, again.created) == (True, False)
        assert clerk.drawer("one").annotation == Annotation("decision", "about kilns")
        rated = memories.annotate(written.drawer.id, {"importance": 0.3})
        assert rated.annotation == Annotation("decision", "about kilns", importance=0.3)
        assert clerk.found("kilns") == ["one"]

        cleared = memories.annotate(written.drawer.id, {"type": None, "description": None, "importance": None})
        assert cleared.annotation is None
        assert clerk.found("kilns") == clerk.faults() == []

    def test_a_replacement_inherits_all_but_contradictions(self, clerk: Clerk, memories: Memories) -> None:
        said = {"pinned_by": "user", "description": "about kilns", "described_by": "agent"}
        old = memories.remember(_new("old"), said).drawer
        base, child, rival = clerk.note("base"), clerk.note("child"), clerk.note("rival")
        memories.link(old.id, "builds-on", base.id)
        memories.link(child.id, "child-of", old.id)
        memories.link(rival.id, "contradicts", old.id)
        assert memories.contradictions(CURRENT, 10) == [(rival, old)]
        assert memories.contradictions(Filter(wing="other"), 10) == []

        second = memories.supersede(old.id, replacement_for(old, "second", "suite"), {"type": "fact"}, _SUPERSEDED)
        third = clerk.palace.drawers.supersede(second.id, "third", "suite", None).replacement
        assert third and third.annotation == Annotation("fact", "about kilns", "agent", pinned_by="user")
        ended = Annotation(None, "about kilns", "agent", pinned_by="user", ending="superseded", ended_by="user")
        assert clerk.drawer("old").annotation == ended
        assert _links(clerk.palace, third) == [("to", "builds-on", "base"), ("from", "child-of", "child")]
        assert memories.contradictions(CURRENT, 10) == []
        assert clerk.found("kilns") == ["third"]

    def test_only_a_current_drawer_can_change(self, clerk: Clerk, memories: Memories) -> None:
        old, new = clerk.note("old"), clerk.note("new")
        assert memories.end(old.id, _SUPERSEDED, new.id).valid_to
        assert _links(clerk.palace, new, HISTORY) == [("to", "supersedes", "old")]
        for change in (
            lambda: memories.annotate(old.id, {"type": "fact"}),
            lambda: memories.end(old.id, _RETRACTED, None),
            lambda: memories.end(new.id, _SUPERSEDED, old.id),
            lambda: memories.link(new.id, "related-to", old.id),
            lambda: memories.supersede(old.id, _new("newer"), {}, _SUPERSEDED),
        ):
            with pytest.raises(Conflict, match="no longer current"):
                change()
        assert clerk.texts() == ["new"]

    def test_a_link_is_made_once_and_removed_from_either_end(self, clerk: Clerk, memories: Memories) -> None:
        one, other = clerk.note("one").id, clerk.note("other").id
        assert memories.link(one, "related-to", other) and memories.link(one, "builds-on", other)
        assert not memories.link(one, "builds-on", other) and not memories.link(other, "related-to", one)
        assert memories.unlink(other, one, ["builds-on", "child-of"]) == 1
        assert _links(clerk.palace, clerk.drawer("other")) == [("from", "related-to", "one")]

    def test_a_name_in_brackets_links_within_its_project(self, clerk: Clerk, memories: Memories) -> None:
        text = "see [[Glaze|this]], [[later]] and `[[code]]`"
        note = memories.remember(_new(text, project="pots"), {}).drawer
        ours = memories.remember(_new("ours", "glaze", "pots"), {}).drawer
        theirs = memories.remember(_new("theirs", "glaze", "tiles"), {}).drawer
        assert _links(clerk.palace, note) == [("to", "mentions", "ours"), ("to", "mentions", None)]
        assert _links(clerk.palace, ours) == [("from", "mentions", text)]
        assert _links(clerk.palace, theirs) == []
        assert memories.named("GLAZE") == [theirs, ours]

    def test_memories_are_filtered_and_ordered_by_importance(self, clerk: Clerk, memories: Memories) -> None:
        clerk.file("file", "mined", "marked")
        memories.annotate(clerk.drawer("marked").id, {"importance": 0.1, "pinned_by": "agent"})
        memories.remember(_new("vital", project="rocket"), {"importance": 1.0, "type": "preference"})
        memories.remember(_new("elsewhere", project="pots"), {})
        entry = replace(_new("saved"), wing="preferences", room="entries")
        clerk.palace.drawers.write([entry, replace(_new("dear diary"), room="diary")])

        here = Filter(project="ROCKET", projectless=True, memories=True)
        assert [drawer.content for drawer in memories.most_important(here, 10)] == ["vital", "saved", "marked"]
        assert memories.count(here) == 3
        assert clerk.texts(Filter(memory_type="preference")) == ["saved", "vital"]
        assert clerk.texts(Filter(pinned=True)) == ["marked"]
        assert clerk.texts(Filter(projectless=True)) == ["dear diary", "saved"]

    def test_mining_again_keeps_a_pin_and_a_retraction(self, clerk: Clerk, memories: Memories) -> None:
        clerk.file("file", "pinned", "kept", "wrong")
        memories.annotate(clerk.drawer("pinned").id, {"pinned_by": "user"})
        memories.end(clerk.drawer("wrong").id, _RETRACTED, None)
        clerk.file("file", "pinned and edited", "kept", "wrong", "new")
        assert clerk.texts() == ["kept", "new", "pinned and edited"]
        assert clerk.texts(Filter(pinned=True)) == ["pinned and edited"]

    def test_forgetting_and_redaction_reach_annotations(self, clerk: Clerk, memories: Memories) -> None:
        secret = memories.remember(_new("one"), {"description": "about hunter2"}).drawer
        other = memories.remember(_new("other"), {"description": "about kilns"}).drawer
        memories.link(secret.id, "related-to", other.id)
        clerk.palace.upkeep.rewrite(
            lambda pieces: [piece.replace("hunter2", "nothing") for piece in pieces], apply=True
        )
        assert clerk.drawer("one").annotation == Annotation(description="about nothing")
        clerk.palace.erasure.forget(Target("other", drawer_id=other.id))
        assert clerk.found("hunter2", "kilns") == clerk.faults() == []
        assert _links(clerk.palace, secret, HISTORY) == []

    def test_an_export_carries_annotations_links_and_later_corrections(
        self, clerk: Clerk, memories: Memories, open_backend: Opener
    ) -> None:
        old = memories.remember(_new("old"), {"description": "about kilns", "importance": 0.7}).drawer
        base, wrong = clerk.note("base"), clerk.note("wrong")
        memories.link(old.id, "builds-on", base.id)
        with closing(Clerk(open_backend())) as copy:
            copy_palace(clerk.palace, copy.palace)
            assert copy.drawer("old").annotation == old.annotation
            assert copy.found("kilns") == ["old"]

            memories.supersede(old.id, replacement_for(old, "new", "suite"), {}, _SUPERSEDED)
            memories.end(wrong.id, _RETRACTED, None)
            memories.annotate(base.id, {"pinned_by": "user"})
            copy_palace(clerk.palace, copy.palace)
            assert copy.texts() == ["base", "new"]
            for text in ("old", "new", "base", "wrong"):
                assert copy.drawer(text).annotation == clerk.drawer(text).annotation
            assert _links(copy.palace, base, HISTORY) == [("from", "builds-on", "new")]
