"""The real model, on a small set that was written for these tests. Its labels are model-labelled."""

import os
import shutil

import pytest

from memcastle import Castle, SourceFailed
from memcastle.embedding.embedder import DEFAULT_MODEL
from support.home import fails, reaching_out

# No question shares a telling word with its answer. The last shares one with another.
ANSWERS = {
    "which database did we pick?": "We went with SQLite, since it needs no server.",
    "how do I ship a release?": "To deploy, tag the commit and let the pipeline publish the new version.",
    "when is the pet's medical visit?": "The cat sees the vet on Thursday morning.",
    "what should I cook tonight?": "A good dinner recipe: lentil soup with lemon and garlic.",
    "why is the website sluggish?": "Page loads are slow because images are not cached.",
    "how do people authenticate?": "Users log in with a password and a one-time code.",
    "holiday travel plans": "We fly to Lisbon for our vacation in June.",
    "the vehicle needs fixing": "Take the car to the mechanic: its brakes squeak.",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory, cache):
    """Its folder, fetched as for a user."""
    environ = reaching_out()
    environ |= {"HOME": str(tmp_path_factory.mktemp("home")), "XDG_CACHE_HOME": str(cache)}
    with Castle(environ=environ) as castle:
        castle.note("some text", wing="w")
        try:
            castle.embed()
        except SourceFailed as error:
            if os.environ.get("MEMCASTLE_TEST_NEEDS_MODEL") or "unavailable" not in error.code:
                raise
            pytest.skip(error.message)
    return cache / "memcastle/models" / DEFAULT_MODEL


@pytest.fixture
def local(home, serve):
    """The default provider, with a hub that has nothing."""
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    home.environ["HF_ENDPOINT"] = serve(lambda request: (404, b"")).url
    home.castle.note("The cat sees the vet.", wing="w")


def test_questions_find_answers_that_share_no_word_with_them(home, model):
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    home.mine(home.write({f"{n}.txt": text for n, text in enumerate(ANSWERS.values())}))
    assert home.json("embed")["result"]["drawers"] == len(ANSWERS)
    castle = home.castle
    for ranking in ("auto", "semantic"):
        assert {each: castle.search(each, ranking=ranking)[0].drawer.content for each in ANSWERS} == ANSWERS
    assert castle.search("quantum chromodynamics") == []
    assert castle.search("語" * 20_000).ranking == "hybrid"


def test_a_folder_with_the_same_model_gives_the_same_space(home, model, local):
    home.castle.embed()
    home.environ["MEMCASTLE_EMBEDDINGS_MODEL"] = str(folder := shutil.copytree(model, home.path / "model"))
    assert home.castle.search("kitten")[0].signals["semantic"] > 0.3
    (folder / "onnx/model_quantized.onnx").write_bytes(b"not a model")
    with fails("embed::model_damaged"):
        home.castle.embed()
    assert home.castle.search("cat").ranking == "static"


def test_a_damaged_download_is_never_run(home, model, local):
    home.castle.embed()
    home.environ["XDG_CACHE_HOME"] = str(home.path / "cache")
    folder = shutil.copytree(model, home.path / "cache/memcastle/models" / DEFAULT_MODEL)
    os.truncate(folder / "onnx/model_quantized.onnx", 1_000)
    hits = home.castle.search("cat")
    assert len(hits) == 1 and "damaged" in hits.notices[0]


def test_without_the_network_embedding_fails_and_search_says_how_it_ranked(home, local):
    home.environ["XDG_CACHE_HOME"] = str(home.path / "cache")
    assert home.error("embed")["code"] == "embed::model_unavailable"
    hits = home.castle.search("cat")
    assert (len(hits), hits.ranking) == (1, "static") and hits.notices == []
