"""Check how a backend finds drawers: by words, filters, vectors and links."""

import random
from typing import Any

import pytest

from memcastle.model.queries import Filter, Phrase
from memcastle.model.vectors import Space
from memcastle_conformance.backends.clerk import CURRENT, HISTORY, SPACE, Clerk, WithClerk

_METADATA = {"state": "Open", "n": 7, "draft": False, "labels": ["a", "b"], "by": {"user name": "x"}}


class SearchChecks(WithClerk):
    def test_words_are_found_by_stem_phrase_prefix_and_title(self, clerk: Clerk) -> None:
        long = "filler " * 20_000 + "deep needle " + "x" * 5_000
        texts = ["the parser is Running", "running parser", "Le CAFÉ", "東京タワー", long]
        clerk.commit(*(clerk.document(str(at), text) for at, text in enumerate(texts)))
        clerk.file("titled", "plain", title="Runs")
        assert clerk.found("run") == sorted([*texts[:2], "plain"])
        assert clerk.found("cafe", required=[Phrase("running parsers")]) == [texts[1]]
        assert clerk.found("cafe") == [texts[2]]
        assert clerk.found(required=[Phrase("東京 京", prefix=True)]) == [texts[3]]
        assert clerk.found(required=[Phrase("deep needle"), Phrase("filler")]) == [long]
        assert clerk.palace.words.count([Phrase("parser"), Phrase("filler"), Phrase("no")])[0] == [2, 1, 0]

    def test_copies_come_once_and_crowd_nothing_out(self, clerk: Clerk) -> None:
        clerk.commit(*(clerk.document(str(at), "fuel") for at in range(90)))
        clerk.file("other", "fuel and more besides")
        assert clerk.found("fuel", limit=2) == ["fuel", "fuel and more besides"]
        copies, count = clerk.palace.drawers.copies(clerk.drawer("fuel").content_hash, CURRENT, 3)
        assert (len(copies), count) == (3, 90)

    @pytest.mark.parametrize(
        ("passes", "fails"),
        [
            ({"room": "hall", "wing": "wing"}, {"room": "hall", "wing": "other"}),
            ({"room": "hall", "project": "ROCKET"}, {"project": "Rock"}),
            ({"tags": ("x", "y")}, {"tags": ("x", "z")}),
            ({"valid": (5, 6)}, {"valid": (0, 5)}),
            ({"metadata": (("state", "open"), ("n", "7"))}, {"metadata": (("state", "open"), ("n", "8"))}),
            ({"metadata": (("draft", "false"),)}, {"metadata": (("draft", "0"),)}),
            ({"metadata": (("labels", "b"),)}, {"metadata": (("labels", "c"),)}),
            ({"metadata": (("by.user name", "x"),)}, {"metadata": (("by", "x"),)}),
            ({"metadata": (("n", "7"),)}, {"metadata": (("\"\\$[*]'", "7"),)}),
        ],
    )
    def test_a_filter_applies_before_the_limit(self, clerk: Clerk, passes: Any, fails: Any) -> None:
        clerk.commit(*(clerk.document(str(at), f"fuel fuel {at}") for at in range(40)))
        text = "a little fuel in a long text"
        clerk.file("it", text, room="hall", tags=["x", "y"], metadata=_METADATA, at=5)
        clerk.embed(lambda content: b"\1\x7f\0\0" if content == text else b"\x7f\0\0\0")
        for given, wanted in ((passes, [text]), (fails, [])):
            near = clerk.palace.vectors.nearest(SPACE.id, b"\x7f\0\0\0", Filter(**given), 1)
            assert [drawer.content for drawer in clerk.palace.drawers.many(near)] == wanted
            assert clerk.found("fuel", where=Filter(**given), limit=1) == wanted

    def test_the_nearest_are_found_even_beyond_the_reach_of_an_index(self, clerk: Clerk) -> None:
        space = Space("wide", "model", 16)
        vectors = clerk.palace.vectors
        clerk.commit(*(clerk.document(str(at), str(at), tags=[str(at % 700)]) for at in range(1_500)))
        clerk.embed(lambda text: random.Random(text).randbytes(16), space)
        query = random.Random(0).randbytes(16)
        ids = [drawer.id for drawer in clerk.palace.drawers.newest(CURRENT, 9_999)]
        closeness = vectors.closeness(space.id, query, ids)
        exact = sorted(ids, key=lambda id: closeness[id], reverse=True)
        assert len(set(vectors.nearest(space.id, query, CURRENT, 10)) & set(exact[:10])) >= 9
        assert len(vectors.nearest(space.id, query, Filter(tags=("7",)), 10)) == 3

    def test_spaces_never_mix_and_are_dropped_apart(self, clerk: Clerk) -> None:
        vectors = clerk.palace.vectors
        other = Space("other", "other model", 2)
        one = clerk.note("one")
        clerk.embed(lambda _: b"\1\0\0\0")
        two = clerk.note("two")
        clerk.embed(lambda _: b"\1\1", other)
        assert vectors.missing(SPACE.id, HISTORY, 9) == ([two.id], 1)
        assert vectors.nearest(SPACE.id, b"\1\1\1\1", CURRENT, 9) == [one.id]
        assert vectors.closeness(SPACE.id, b"\1\1\1\1", [one.id, two.id]) == {one.id: [(0.5, 0)]}
        vectors.drop(SPACE.id, HISTORY)
        assert vectors.spaces() == [other]
        assert clerk.palace.info().embedded_drawers == {other.model: 2}

    def test_links_lead_both_ways_and_may_dangle(self, clerk: Clerk) -> None:
        clerk.file("issue", "old")
        clerk.file("comment", "reply", links=[("child-of", "issue"), ("mentions", "later")])
        clerk.file("issue", "head", "tail")

        def around(text: str, where: Filter = CURRENT) -> list[tuple[str, bool, str | None]]:
            """Return each link of a drawer: its kind, whether it is outgoing, and the text at its other end."""
            id = clerk.drawer(text).id
            found = clerk.palace.drawers.neighbours(id, where, 9)
            return [(edge.kind, edge.start == id, other.content if other else None) for edge, other in found]

        assert around("reply") == [("child-of", True, "head"), ("mentions", True, None)]
        assert around("tail") == around("head") == [("child-of", False, "reply")]
        assert around("head", HISTORY)[1:] == [("supersedes", True, "old")]
        clerk.file("later", "now here")
        clerk.commit(removed=["issue"])
        assert around("reply") == [("mentions", True, "now here")]
