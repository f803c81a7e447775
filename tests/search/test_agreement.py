"""A common word keeps its best hit, and both backends give the same hits in the same order."""

import random
from contextlib import closing

import pytest

from memcastle import Castle
from memcastle_conformance.backends.clerk import Clerk

WORDS = [f"w{rank}x" for rank in range(1, 200)]


def clerk_of(castle):
    return closing(Clerk(castle._context.palace))


def top(castle, query, **where):
    return [hit.drawer.content for hit in castle.search(query, limit=10, ranking="lexical", **where)]


def test_an_old_note_is_found_behind_700_newer_files(home, either_backend):
    best = "Kafka retention: Kafka keeps a topic for a week, and Kafka compacts the rest."
    home.mine(home.write({"kafka.md": best}, "notes"))
    newer = {
        f"{n}.txt": f"Day {n}: we met about the roadmap, and someone named Kafka once in passing." for n in range(700)
    }
    home.mine(home.write(newer))
    assert top(home.castle, "kafka")[0] == best


def test_a_written_drawer_and_a_title_count_before_the_matches_are_cut(home, either_backend):
    with clerk_of(home.castle) as clerk:
        clerk.note(note := "the valve is behind the pump")
        clerk.file("titled", titled := "it sticks", title="gasket")
        clerk.commit(*(clerk.document(str(n), f"valve gasket {n}") for n in range(700)))
    assert top(home.castle, "valve")[0] == note
    assert top(home.castle, "gasket")[0] == titled


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_the_backends_agree_in_whatever_order_they_were_filled(home, team_url, seed):
    rng = random.Random(seed)

    def text_of(length):
        return " ".join(rng.choices(WORDS, [1 / rank for rank in range(1, 200)], k=length))

    documents = [(text_of(rng.randint(3, 40)), text_of(2) if n % 3 == 0 else None) for n in range(1_200)]
    documents += [(f"tied n{n}", None) for n in range(400)]
    documents += [(f"{text_of(length)} w150x", None) for length in (2_500, 5_000)]
    numbered = list(enumerate(documents))
    with Castle(home.path / "local", environ=home.environ) as local:
        shared = home.castle
        for castle, order in ((local, numbered), (shared, numbered[::-1])):
            with clerk_of(castle) as clerk:
                clerk.commit(
                    *(clerk.document(str(n), text, title=title, room=f"r{n % 2}") for n, (text, title) in order)
                )
        for query in ("w1x", "w3x", "w150x", "w2x w9x w40x", '"w1x w2x" w7x', "tied"):
            for where in ({}, {"room": "r1"}):
                assert top(local, query, **where) == top(shared, query, **where) != [], (query, where)
