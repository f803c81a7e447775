import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.drawers import Drawer, DrawerSource
from memcastle.model.stems import stem
from memcastle.model.vectors import Closeness
from memcastle.search import fusion
from support.home import fails

RANKINGS = ["lexical", "semantic", "hybrid"]


def fill(home, *texts):
    home.mine(home.write({f"{n}.txt": text for n, text in enumerate(texts)}))
    (castle := home.castle).embed()
    return lambda query, **more: [hit.drawer.content for hit in castle.search(query, **more)]


def test_each_ranking_shows_its_own_signals(home, embeddings):
    fill(home, "the car", "the automobile", "the soup")
    shown = {each: [[*hit.signals] for hit in home.castle.search("car", ranking=each)][:2] for each in RANKINGS}
    assert shown == {
        "lexical": [["lexical"]],
        "semantic": [["semantic"]] * 2,
        "hybrid": [["lexical", "static", "semantic"], ["static", "semantic"]],
    }
    assert home.json("search", "car")[0]["signals"]["semantic"] == pytest.approx(1, abs=0.01)
    with fails("input::invalid"):
        home.castle.search("car", ranking="best")


def test_phrases_names_and_identifiers_match_exactly(home, embeddings, either_backend):
    texts = ["red cars", "a red car stood by", "red automobile", "William William", "ask Williams about it"]
    search = fill(home, *texts, "car parse header, car parses headers", "call parse_header here")
    for ranking in RANKINGS:
        assert search('"red car"', ranking=ranking) == [texts[1]]
    assert search("Williams")[0] == texts[4]
    assert search("car parse_header")[0] == "call parse_header here"


def test_words_that_stand_together_beat_the_same_words_far_apart(home, embeddings):
    apart, together = "fuel " + "filler " * 200 + "pump", "filler " * 200 + "fuel pump"
    assert fill(home, apart, together)("fuel pump", ranking="lexical") == [together, apart]


def test_filters_apply_before_the_limit_in_every_ranking(home, github, embeddings, either_backend):
    github.repository().issue("Noise", "the car and much else besides", labels=["bug"])
    home.mine("github", "acme/rocket")
    search = fill(home, *(f"car car {n}" for n in range(60)))
    for ranking in RANKINGS:
        for scope in ({"source": "github"}, {"tags": ["label:bug"]}, {"where": {"state": "OPEN", "number": 1}}):
            assert "besides" in search("car", limit=1, ranking=ranking, **scope)[0]
        assert search("car", ranking=ranking, where={"state": "closed"}) == []
    assert len(home.json("search", "car", "--where", "number=1")) == 1
    assert home.error("search", "car", "--where", "=1")["code"] == "input::invalid"


def test_a_copied_file_gives_one_hit_that_names_the_others(home, embeddings):
    fill(home, "the car", "the car", "the car", "the other car")
    for ranking in RANKINGS:
        hits = sorted(home.castle.search("car", ranking=ranking), key=lambda hit: hit.copy_count)
        assert [(hit.copy_count, len(hit.copies)) for hit in hits] == [(0, 0), (2, 2)]


def candidate(number, lexical, cosine):
    fields = {field.name: str(number) for field in dataclasses.fields(Drawer) if field.init}
    fields["source"] = DrawerSource("file")
    return fusion.Candidate(Drawer(**fields), lexical, [] if cosine is None else [Closeness(cosine, 0)])


@given(st.lists(st.tuples(st.floats(0, 2), st.none() | st.floats(-1, 1)), max_size=12))
def test_a_drawer_without_vectors_neither_gains_nor_loses_a_place(signals):
    candidates = [candidate(number, *each) for number, each in enumerate(signals)]

    def places(order):
        return {each.drawer.id: at for at, each in enumerate(order) if not each.passages}

    by_words, fused = places(fusion.by_words(candidates)), fusion.by_both(candidates)
    assert places(fused) == by_words
    assert [each.score for each in fused] == sorted((each.score for each in fused), reverse=True)


@given(st.text("abeilsty", max_size=6), st.sampled_from(["ies", "ing", "ational", "bility", "y", "ed", "izer"]))
def test_a_stem_starts_as_its_word_does_which_the_scorer_relies_on(start, end):
    assert (start + end).startswith(stem(start + end)[: max(1, len(stem(start + end)) - 2)])


@pytest.mark.parametrize(
    ("query", "best", "other"),
    [
        ("why don't we use a server", "we use no server", "I don't like rain"),
        ("long-term storage for backups", "long term storage of backups", "a long-term lease"),
        ("parse_header", "def parse_header(line): return line.split()", "parse_headers parse_header_list"),
        ("C++", "the language is C++ here", "plan C"),
        ('"C++"', "the language is C++ here", "C#"),
    ],
)
def test_only_code_counts_as_an_identifier_and_only_whole(home, query, best, other):
    for text in (other, best):
        home.castle.note(text, wing="w")
    assert home.castle.search(query)[0].drawer.content == best


def test_an_exact_form_is_found_among_hundreds_of_its_stem(home):
    rare = "long ago, Williams was testing many other things besides"
    home.mine(home.write({f"{n}.txt": f"William ran test {n}" for n in range(250)} | {"a.txt": rare}))
    for query in ("Williams", '"Williams"', '"testing"'):
        assert home.castle.search(query)[0].drawer.content == rare


def test_filters_that_cannot_match_say_so_and_a_key_may_be_repeated(home):
    home.add_source("def acquire(self, run):\n    yield Raw('a', 'text', {'metadata': {'x': ['a', 'b']}})")
    home.mine("tested")
    assert [len(home.json("search", "text", "--where", "x=a", "--where", f"x={each}")) for each in "bc"] == [1, 0]
    assert "no room" in home.run("search", "text", "--room", "none")[2]
    with fails("input::invalid"):
        home.castle.search("text", wing="other", room="tests/things")
