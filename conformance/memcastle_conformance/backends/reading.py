"""The checks of the optional part `reading`."""

from collections.abc import Iterable
from dataclasses import replace

import pytest

from memcastle.model.filing import Incoming
from memcastle.model.forgetting import Target
from memcastle.model.paging import ThreadPosition
from memcastle.model.queries import Filter
from memcastle.model.reading import Outline
from memcastle.model.threads import ThreadPlace
from memcastle.palace.optional import READING, Reading
from memcastle_conformance.backends.clerk import CURRENT, HISTORY, Clerk, WithClerk


def _post(clerk: Clerk, id: str, place: int, *texts: str, title: str | None = None) -> Incoming:
    """Return a document of the thread `Issue`, which happened at the time of its place."""
    document = clerk.document(id, *texts, title=id, at=place)
    return replace(document, thread=ThreadPlace("Issue", place, title))


def _texts(clerk: Clerk, ids: Iterable[str]) -> list[str]:
    return [drawer.content for drawer in clerk.palace.drawers.many(list(ids))]


class ReadingSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def reading(self, clerk: Clerk) -> Reading:
        """Return the part, of a palace with a thread that was filed out of order, and a file."""
        part = clerk.part_or_skip(READING)
        clerk.commit(
            _post(clerk, "c", 20, "é", title="New"),
            _post(clerk, "b", 20, "b1", "b2"),
            _post(clerk, "A", 0, "a"),
            _post(clerk, "Issue", 0, "opens", title="Old"),
            clerk.document("100%", "file", at=10),
        )
        return part

    def test_a_thread_is_read_in_order_from_any_of_its_drawers(self, clerk: Clerk, reading: Reading) -> None:
        id = clerk.drawer("b2").id
        assert _texts(clerk, reading.drawer_ids(id, 0, None)) == ["opens", "a", "b1", "b2", "é"]
        assert _texts(clerk, reading.drawer_ids(id, 1, 2)) == ["a", "b1", "b2"]
        assert _texts(clerk, reading.drawer_ids(id, 4, 1)) == []
        assert reading.outline(id) == Outline(
            first_drawer=clerk.drawer("opens").id,
            title="New",
            opening_titles=["Issue", "A", "b", "c"],
            first_at=0,
            last_at=20,
            documents=4,
            documents_before=2,
            drawers=5,
            bytes=12,
        )
        assert reading.outline(clerk.note("written").id) is None

    def test_closed_drawers_are_read_only_if_one_of_them_is_asked_for(self, clerk: Clerk, reading: Reading) -> None:
        clerk.commit(removed=["b", "c"])
        assert _texts(clerk, reading.drawer_ids(clerk.drawer("a").id, 0, None)) == ["opens", "a"]
        assert _texts(clerk, reading.drawer_ids(clerk.drawer("b2").id, 0, None)) == ["opens", "a", "b1", "b2"]
        outline = reading.outline(clerk.drawer("a").id)
        assert outline is not None
        assert (outline.title, outline.documents, outline.last_at) == ("Old", 2, 0)

    def test_a_reader_who_has_paused_keeps_nothing_from_being_erased(self, clerk: Clerk, reading: Reading) -> None:
        ids = reading.drawer_ids(clerk.drawer("a").id, 0, None)
        next(ids)
        assert clerk.palace.erasure.forget(Target("c", drawer_id=clerk.drawer("é").id)).drawers == 1
        assert _texts(clerk, ids) == ["a", "b1", "b2"]

    def test_threads_go_by_their_latest_drawer_that_passes_the_filter(self, clerk: Clerk, reading: Reading) -> None:
        def listed(where: Filter) -> list[tuple[str, int]]:
            matches = reading.newest(where, None, 10)
            return [(_texts(clerk, [match.drawer])[0], match.documents) for match in matches]

        clerk.note("written")
        assert listed(CURRENT) == [("written", 1), ("opens", 4), ("file", 1)]
        assert listed(Filter(happened_before=20)) == [("file", 1), ("opens", 2)]
        assert listed(Filter(happened_since=20, source_kind="file")) == [("b1", 2)]
        clerk.commit(removed=["100%"])
        assert (len(listed(CURRENT)), len(listed(HISTORY))) == (2, 3)

    def test_pages_of_threads_neither_skip_nor_repeat_any_of_one_time(self, clerk: Clerk, reading: Reading) -> None:
        clerk.commit(*(clerk.document(name, name, at=10) for name in "xyz"))
        paged = reading.newest(CURRENT, None, 2)
        for _ in range(2):
            paged += reading.newest(CURRENT, ThreadPosition(paged[-1].last_at, paged[-1].least_id), 2)
        assert paged == reading.newest(CURRENT, None, 10)
        assert [match.last_at for match in paged] == [20, 10, 10, 10, 10]

    def test_names_hold_the_text_in_an_id_or_an_address(self, clerk: Clerk, reading: Reading) -> None:
        def found(text: str, limit: int = 10) -> list[tuple[str, str | None]]:
            return [(name.key.id, name.uri) for name in reading.names(text, limit)]

        assert len(found("ISSUE")) == 4
        assert found("S/a") == [("Issue", "/files/A")]
        assert found("%") == [("100%", "/files/100%")]
        assert sorted(found("", 2)) == [("Issue", "/files/b"), ("Issue", "/files/c")]
        assert _texts(clerk, [reading.names("/c", 1)[0].drawer]) == ["é"]
        clerk.commit(removed=["100%"])
        assert found("%") == []

    def test_names_are_near_by_the_start_of_an_id_or_by_a_last_step(self, clerk: Clerk, reading: Reading) -> None:
        long_step = "long" * 100
        clerk.commit(*(clerk.document(id, id) for id in ("src/Main.py", "issues/7#comment", f"src/{long_step}")))

        def near(text: str) -> set[str]:
            return {name.key.id for name in reading.names_near(text, 10)}

        assert "Issue" in near("ISS")
        assert "src/Main.py" in near("main.PY") & near("/elsewhere/main.py") & near("SRC/ma")
        assert "issues/7#comment" in near("/7") & near("7#comment")
        assert f"src/{long_step}" in near(long_step) & near(f"src/{long_step}")
        assert set(reading.names_near("Issue", 10)) >= {
            name for name in reading.names("Issue", 10) if name.key.id == "Issue"
        }
        clerk.commit(removed=["src/Main.py"])
        assert "src/Main.py" not in near("main.py")
