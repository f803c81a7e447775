import json
import sys
import time

import pytest

from support.daemon import eventually
from support.embeddings import reply_with
from support.home import fails
from support.prose import paragraphs


def test_all_of_a_long_drawer_counts_and_no_text_is_embedded_twice(home, embeddings, either_backend):
    text = paragraphs(1, 20) + "\nat last the automobile\n"
    folder = home.write({"a.txt": text, "copy.txt": text, "b.txt": "soup"})
    home.mine(folder)
    result = home.json("embed")["result"]
    assert result["passages"] == 2 * result["embedded"] - 1 > 10
    home.write({"a.txt": "a new first line\n" + text})
    home.mine(folder)
    assert 0 < home.castle.embed().result["embedded"] <= 3
    assert home.castle.embed().result["drawers"] == 0
    assert len(embeddings.texts) == len({*embeddings.texts})
    hit = home.castle.search("car")[0]
    assert "automobile" in hit.drawer.content and "lexical" not in hit.signals


def test_a_failed_job_goes_on_from_what_it_saved(home, embeddings):
    home.mine(home.write({f"{n}.txt": paragraphs(n, 20) for n in range(80)}))
    embeddings.answer = lambda _: len(embeddings.texts) > 800 and (400, "no more")
    with fails("embed::failed", "no more") as caught:
        home.castle.embed()
    saved, embeddings.answer = caught.value.job.result["drawers"], None
    assert 0 < saved == len(home.texts()) - home.castle.embed().result["drawers"]


BAD_ANSWERS = {
    "an error": (lambda texts: (401, {"error": "bad key the-api-key"}), "failed", "401"),
    "a page": (lambda texts: (200, b"<html>"), "failed", "no list"),
    "too few": (lambda texts: reply_with([]), "failed", "one vector for each"),
    "NaN": (lambda texts: reply_with([[float("nan")] * 64] * len(texts)), "failed", "NaN"),
    "zeros": (lambda texts: reply_with([[0] * 64] * len(texts)), "failed", "zeros"),
    "texts": (lambda texts: reply_with([["1"] * 64] * len(texts)), "failed", "numbers"),
    "another size": (lambda texts: reply_with([[1, 2]] * len(texts)), "dimension_mismatch", "not 64"),
    "slowness": (lambda texts: time.sleep(1.5), "failed", "within 1 s"),
}


@pytest.mark.parametrize("fault", BAD_ANSWERS)
def test_a_bad_provider_fails_an_embedding_and_leaves_search_to_words(home, embeddings, fault):
    home.environ |= {"MEMCASTLE_EMBEDDINGS_TIMEOUT_SECS": "1", "MEMCASTLE_EMBEDDINGS_API_KEY": "the-api-key"}
    castle = home.castle
    castle.note("the cat", wing="w")
    castle.embed()
    castle.note("the other cat", wing="w")
    embeddings.answer, code, says = BAD_ANSWERS[fault]
    with fails(f"embed::{code}", says):
        castle.embed()
    with fails(f"embed::{code}", says):
        castle.search("cat", ranking="hybrid")
    hits = castle.search("cat")
    assert (len(hits), hits.ranking) == (2, "static")
    assert says in hits.notices[0] and "the-api-key" not in hits.notices[0]
    assert embeddings.server.requests[0].headers["authorization"] == "Bearer the-api-key"


def test_vectors_of_two_models_never_mix_and_stale_ones_can_go(home, embeddings, either_backend):
    home.castle.note("the kitten", wing="w")
    home.castle.embed()
    home.environ["MEMCASTLE_EMBEDDINGS_MODEL"] = "another"
    with fails("search::semantic_unavailable", "another"):
        home.castle.search("cat", ranking="semantic")
    home.castle.embed()
    assert home.castle.status().store.embedded_drawers == {"toy": 1, "another": 1}
    assert home.castle.embed(refresh="stale").result["embedded"] == 0
    assert home.castle.embed(refresh="all").result["embedded"] == 1
    assert home.castle.status().store.embedded_drawers == {"another": 1}


def test_a_command_gets_the_texts_and_none_of_our_variables(home):
    program = """import json, os, sys
assert not any(name.startswith("MEMCASTLE_") for name in os.environ)
texts = json.load(sys.stdin)["texts"]
print(json.dumps({"embeddings": [[int("cat" in t or "kit" in t), int("soup" in t)] for t in texts]}))"""
    words = json.dumps([sys.executable, "-c", program])
    home.write({"config.toml": f'[embeddings]\nprovider = "Command"\ncommand = {words}'}, ".config/memcastle")
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    for text in ("a kitten", "some soup"):
        home.castle.note(text, wing="w")
    home.castle.embed()
    assert [hit.drawer.content for hit in home.castle.search("cat")] == ["a kitten"]


def test_without_a_provider_or_vectors_search_goes_by_words(home):
    home.castle.note("the cat", wing="w")
    assert home.error("embed")["code"] == "embed::not_configured"
    assert home.run("search", "cat")[2] == ""
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    status, out, said = home.run("search", "cat")
    assert (status, len(json.loads(out))) == (0, 1) and said == ""
    assert home.error("search", "cat", "--ranking", "semantic")["code"] == "search::semantic_unavailable"


def test_the_daemon_embeds_what_is_there_and_what_is_written_later(home, embeddings, daemon):
    (castle := home.castle).note("the kitten", wing="w")
    running = daemon()
    eventually(lambda: castle.search("cat"))
    castle.note("the broth", wing="w")
    found = eventually(lambda: (answer := running.api.get("/search?q=soup")).json() and answer)
    assert found.headers["X-MemCastle-Ranking"] == "hybrid"


def test_forgetting_erases_vectors_too(home, embeddings):
    castle = home.castle
    embeddings.answer = lambda texts: reply_with([[*range(64, 128)]] * len(texts))
    going = castle.note("automobile", wing="w").drawer
    castle.embed()
    assert bytes(range(64, 128)) in home.palace_bytes() and castle.search("car")
    castle.forgetting.forget(going.id)
    assert bytes(range(64, 128)) not in home.palace_bytes()


def test_one_refused_passage_holds_up_no_other(home, embeddings):
    home.mine(home.write({"a.txt": "kitten", "b.txt": "poison", "c.txt": "broth"}))
    embeddings.answer = lambda texts: "poison" in texts and (400, "not that")
    assert home.castle.embed().result["refused"] == 1
    assert home.castle.search("cat") and home.castle.search("poison")
