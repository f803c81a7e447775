"""Meaning from the first search, by the static vectors that come with memcastle."""

import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.embedding._table import fetch
from memcastle.embedding.static import word_vectors

TEXTS = {
    "bike.txt": "My bicycle has a flat tyre.",
    "doctor.txt": "The doctor will see you on Monday.",
    "soup.txt": "A recipe for onion soup.",
    "ids.txt": "Build 4712 of commit a1b2c3d called parse_footer.",
}


@pytest.fixture
def castle(home):
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    home.mine(home.write(TEXTS))
    return home.castle


def test_the_default_ranking_finds_other_words_for_a_thing_without_embedding(home, castle):
    hits = castle.search("physician appointment")
    assert (hits[0].drawer.name, hits.ranking, [*hits[0].signals]) == ("doctor.txt", "static", ["static"])
    assert castle.search("bike")[0].drawer.name == "bike.txt"
    assert [job.kind["type"] for job in castle.jobs.list()] == ["mine"]
    assert not (home.path / ".cache/memcastle/models").exists()


def test_provider_none_stays_lexical_unless_static_is_asked_for(home, castle):
    home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"] = "none"
    hits = home.castle.search("physician")
    assert (hits, hits.ranking) == ([], "lexical")
    assert home.castle.search("physician", ranking="static")[0].drawer.name == "doctor.txt"
    assert castle.search("physician", ranking="lexical") == []


@pytest.mark.parametrize(
    "query", ["4711", "a1b2c3e", "parse_header", "volcano", "mondayquest", "buildkite", '"physician"']
)
def test_nothing_unrelated_is_offered(castle, query):
    assert castle.search(query) == []


def test_hits_with_little_of_the_question_are_called_weak(castle):
    assert castle.search("onion soup").notices == []
    hits = castle.search("kubernetes ingress on monday")
    assert hits and hits.notices == ['these hits are weak: nothing in the palace has "kubernetes" or "ingress".']


def test_a_half_embedded_palace_says_so_and_offers_nothing_for_an_unknown_identifier(home, embeddings):
    castle = home.castle
    castle.note("the car", wing="w")
    castle.embed()
    assert castle.search("automobile").notices == []
    castle.note("the soup", wing="w")
    assert castle.search("automobile").notices == ["1 drawer without vectors ranked by words. Run `memcastle embed`."]
    assert castle.search("automobile_wash") == []


@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=1, max_size=5))
def test_a_word_has_one_vector_whatever_it_is_asked_with(words):
    together = word_vectors().of(words)
    assert np.isfinite(together).all()
    assert np.array_equal(together[-1], word_vectors().of(words[-1:])[0])


def test_the_table_is_taken_only_from_a_wheel_with_the_pinned_files(tmp_path):
    def wheel_with(licence):
        with zipfile.ZipFile(tmp_path / "table.whl", "w") as wheel:
            for file in fetch.FILES:
                original = (fetch.HERE / file.name).read_bytes()
                wheel.writestr(file.path_in_wheel, licence if licence and file.name == "LICENSE" else original)
        return tmp_path / "table.whl"

    folder = tmp_path / "table"
    folder.mkdir()
    with pytest.raises(ValueError, match="does not have the SHA-256"):
        fetch.unpack(wheel_with(b"other terms"), folder)
    assert list(folder.iterdir()) == []
    fetch.unpack(wheel_with(None), folder)
    assert sorted(path.name for path in folder.iterdir()) == ["LICENSE", "table.safetensors", "tokenizer.json"]
