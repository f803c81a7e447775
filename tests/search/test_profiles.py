"""Embedding profiles, against stand-ins for an OpenAI-compatible server."""

import json

import pytest

from support.backends import use_shelf
from support.daemon import eventually
from support.embeddings import Embeddings, reply_with
from support.home import Listener, fails

FAR = """
[embeddings.providers.cloud]
type = "OpenAI"
base_url = "{url}"
api_key = "the-far-key"

[embeddings.profiles.far]
provider = "cloud"
model = "toy"
"""


def configure(home, text):
    home.write({"config.toml": text}, ".config/memcastle")


def prepend(home, text):
    configure(home, text + "\n" + (home.path / ".config/memcastle/config.toml").read_text())


def embedded(home):
    return {profile.name: profile.drawers for profile in home.castle.status().embedding_profiles}


def findings(home, area):
    return [(finding.status, finding.summary) for finding in home.castle.doctor() if finding.area == area]


def drop_flat_keys(home):
    for name in [name for name in home.environ if name.startswith("MEMCASTLE_EMBEDDINGS_")]:
        del home.environ[name]


@pytest.fixture
def far(home, embeddings, serve):
    """A second server, for the profile `far`. The first, `embeddings`, has a model of the same name."""
    flat_keys = dict(home.environ)
    second = Embeddings(home, serve)
    home.environ |= flat_keys
    configure(home, FAR.format(url=second.server.url))
    return second


@pytest.fixture
def miner(home, far):
    """A miner with the profile `far`, beside a folder that is mined by hand and a note."""
    folder = home.write({"a.txt": "kitten"}, "abroad")
    home.castle.miners.set("abroad", source="directory", locator=str(folder), embedding_profile="Far", yes=True)
    home.mine(home.write({"b.txt": "broth"}))
    home.castle.note("automobile", wing="w")
    return folder


def test_each_profile_is_embedded_and_searched_by_its_own_provider(home, embeddings, far):
    home.castle.note("kitten", wing="w")
    assert home.json("embed", "--profile", "FAR")["kind"]["profile"] == "far"
    assert embedded(home) == {"default": 0, "far": 1}
    assert home.json("search", "cat", "--profile", "far")[0]["content"] == "kitten"
    assert (embeddings.texts, far.texts) == ([], ["kitten", "cat"])
    with fails("search::semantic_unavailable"):
        home.castle.search("cat", ranking="semantic")
    assert "far: 1 drawer with toy" in home.terminal("status")[1]
    assert ("ok", "the profile far has embedded 1 drawer with toy") in findings(home, "embeddings")


def test_the_default_is_the_profile_that_is_named(home, embeddings, far):
    home.environ["MEMCASTLE_EMBEDDINGS_DEFAULT"] = "far"
    home.castle.note("kitten", wing="w")
    home.castle.embed()
    assert home.castle.search("cat", ranking="semantic") and embeddings.texts == []
    with fails("search::semantic_unavailable") as caught:
        home.castle.search("cat", ranking="semantic", profile="default")
    assert "`memcastle embed --profile default`" in caught.value.help


@pytest.mark.parametrize(("refresh", "again"), [("stale", 0), ("all", 1)])
def test_refreshing_one_profile_leaves_the_others(home, far, either_backend, refresh, again):
    home.castle.note("kitten", wing="w")
    for model in ("abandoned", "toy"):
        home.environ["MEMCASTLE_EMBEDDINGS_MODEL"] = model
        home.castle.embed()
    home.castle.embed(profile="far")
    assert home.castle.embed(profile="far", refresh=refresh).result["embedded"] == again
    assert home.castle.embed(refresh=refresh).result["embedded"] == again
    assert embedded(home) == {"default": 1, "far": 1}
    assert "abandoned" not in home.castle.status().store.embedded_drawers


def test_a_refresh_spares_a_local_model_whose_files_are_away(home, far):
    home.environ["MEMCASTLE_EMBEDDINGS_MODEL"] = "/models/away"
    home.castle.note("kitten", wing="w")
    home.castle.embed()
    home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"] = "local"
    home.castle.embed(profile="far", refresh="all")
    assert home.castle.status().store.embedded_drawers == {"/models/away": 1, "toy": 1}


def test_flat_keys_that_become_a_profile_keep_their_vectors_and_their_queued_jobs(home, embeddings):
    home.castle.note("kitten", wing="w")
    home.castle.embed()
    home.castle.note("broth", wing="w")
    queued = home.castle.embed(detach=True)
    assert list(queued.kind) == ["type", "model", "wing", "refresh"]
    drop_flat_keys(home)
    configure(home, '[embeddings]\ndefault = "far"\n' + FAR.format(url=f"{embeddings.server.url}/v1"))
    castle = home.castle
    with castle.unattended().working([queued.id]):
        assert castle.jobs.wait(queued.id, 60).result["drawers"] == 1
    assert embedded(home) == {"far": 2, "default": 0}


def test_a_miners_drawers_go_to_its_profile_and_to_no_other(home, embeddings, far, either_backend, miner):
    home.castle.miners.run("abroad")
    listener = Listener()
    assert home.castle.embed(observer=listener).result["drawers"] == 2
    assert (sorted(embeddings.texts), far.texts) == (["automobile", "broth"], ["kitten"])
    assert listener.lines == ["Embedded 1 drawer of the miners with the profile far."]
    assert home.castle.embed(profile="far").result["drawers"] == 2  # A profile that is named comes first.
    home.castle.miners.set("abroad", unset=["embedding_profile"])
    assert home.castle.embed().result["drawers"] == 1


def test_a_miner_with_an_unknown_profile_is_reported_and_its_text_goes_nowhere(home, embeddings, far, miner):
    with fails("embed::unknown_profile"):
        home.castle.miners.set("abroad", embedding_profile="near")
    home.mine(miner)
    path = home.path / ".config/memcastle/config.toml"
    path.write_text(path.read_text().replace("profiles.far", "profiles.renamed"))
    home.castle.embed()
    assert "kitten" not in embeddings.texts + far.texts
    assert [problem.check for problem in home.castle.status().problems] == ["unknown_profile"]


def test_a_backend_of_version_1_has_profiles_but_not_for_miners(home, far, monkeypatch):
    use_shelf(home, monkeypatch)
    castle = home.castle
    castle.note("kitten", wing="w")
    castle.miners.set("abroad", source="directory", locator=str(home.write({})), embedding_profile="far", yes=True)
    with fails("store::unsupported"):
        castle.embed()
    castle.embed(profile="far")
    assert castle.search("cat", profile="far", ranking="semantic")


def test_the_daemon_keeps_each_profile_up_while_another_fails(home, embeddings, far, miner, daemon):
    embeddings.answer = lambda texts: (400, "broken")
    api = daemon().api
    api.post("/miners/abroad/run")
    eventually(lambda: embedded(home)["far"])
    assert far.texts == ["kitten"]
    assert not any(b"kitten" in request.body for request in embeddings.server.requests)
    assert api.get("/search?q=cat&profile=far&ranking=semantic").json()[0]["content"] == "kitten"
    assert api.post("/embed/test", json={"profile": "far"}).json()["dimensions"] == 64
    assert api.post("/jobs", json={"type": "embed", "profile": "far"}).json()["kind"]["profile"] == "far"
    shown = api.get("/config").text
    assert far.server.url in shown and "the-far-key" not in shown


@pytest.mark.parametrize("default", [None, "far"])
def test_without_a_default_nothing_is_embedded_unasked(home, far, default):
    drop_flat_keys(home)
    if default:
        prepend(home, f'[embeddings]\ndefault = "{default}"')
    castle = home.castle
    castle.note("kitten", wing="w")
    services = castle.unattended()
    with services.working():
        services.tick()
    assert [job.kind["profile"] for job in castle.jobs.list(kind="embed")] == ([default] if default else [])
    assert any(status == "warning" for status, _ in findings(home, "embeddings")) == (not default)


def test_none_turns_every_profile_off(home, far):
    home.castle.note("the cat", wing="w")
    home.castle.embed(profile="far")
    home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"] = "none"
    with fails("embed::not_configured", "`embeddings.provider` is none"):
        home.castle.embed(profile="far")
    hits = home.castle.search("cat", profile="far")
    assert hits.ranking == "lexical" and "is none" in hits.notices[0]
    assert far.texts == ["the cat"]


def test_a_test_makes_one_call_and_stores_nothing(home, far):
    answer = home.json("embed", "test", "--profile", "far", "--text", "ein Kätzchen")
    assert (answer["profile"], answer["model"], answer["dimensions"]) == ("far", "toy", 64)
    assert (far.texts, len(far.server.requests)) == (["ein Kätzchen"], 1)
    assert not home.castle.jobs.list() and not home.castle.status().store.embedded_drawers


@pytest.mark.parametrize(("vector", "code"), [([float("inf")] * 64, "failed"), ([1, 2], "dimension_mismatch")])
def test_a_test_fails_for_a_vector_that_could_not_be_used(home, far, vector, code):
    home.castle.note("kitten", wing="w")
    home.castle.embed(profile="far")
    far.answer = lambda texts: reply_with([vector])
    with fails(f"embed::{code}"):
        home.castle.embed_test(profile="far")


@pytest.mark.parametrize("words", ["tset", "test --refresh all", "--text cat"])
def test_a_mistyped_test_embeds_nothing(home, embeddings, words):
    assert home.error("embed", *words.split())["code"] == "cli::usage"
    assert not embeddings.server.requests


def test_a_key_goes_to_its_own_provider_and_is_in_no_fingerprint_or_error(home, embeddings, far):
    home.castle.note("kitten", wing="w")
    before = home.castle.embed(profile="far")
    home.environ["MEMCASTLE_EMBEDDINGS_PROVIDERS_CLOUD_API_KEY"] = "the-new-key"
    after = home.castle.embed(profile="far")
    assert (after.kind, after.result["drawers"]) == (before.kind, 0)
    far.answer = lambda texts: (401, "the-new-key is wrong")
    assert "new-key" not in json.dumps(home.error("embed", "test", "--profile", "far"))
    sent = [request.headers["authorization"] for request in far.server.requests]
    assert sent == ["Bearer the-far-key", "Bearer the-new-key"]
    assert b"-key" not in home.palace_bytes()


def test_the_flat_key_is_not_sent_to_a_named_provider(home, embeddings, far):
    configure(home, FAR.format(url=far.server.url).replace('api_key = "the-far-key"', ""))
    home.environ["MEMCASTLE_EMBEDDINGS_API_KEY"] = "the-flat-key"
    home.castle.embed_test(profile="far")
    assert "authorization" not in far.server.requests[0].headers


def test_an_unknown_profile_lists_the_known_ones(home, far):
    for call in (home.castle.embed, home.castle.embed_test, lambda profile: home.castle.search("a", profile=profile)):
        with fails("embed::unknown_profile") as caught:
            call(profile="fra")
        assert "default, far" in caught.value.help


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('[embeddings.providers.c]\ntype = "http"\n[embeddings.profiles.p]\nprovider = "d"', ":4: .*: local, c$"),
        ('[embeddings]\ndefault = "q"\n[embeddings.profiles.p]', ":2: .*: default, p$"),
        ('[embeddings]\nmodel = "a/b"\n[embeddings.profiles.default]', ":2: .*beside"),
        ('[embeddings.providers.c]\ntype = "plugin"', ":2: .*'openai'"),
        ('[embeddings.providers.c]\nurl = "https://example.org"', ":1: .*c.type"),
        ('[embeddings.providers.c]\ntype = "http"\nbase_url = "http://example.org"', ":3: .*https"),
        ('[embeddings.providers.c]\ntype = "http"\napi_key = "a secret"', ":3: (?!.*a secret)"),
        ("[embeddings.profiles.Big]", ":1: .*a-z"),
        ('[[embeddings.profiles]]\nmodel = "a/b"', ":1: embeddings.profiles"),
        ('[embeddings.profiles]\nmodel = "a/b"', ":2: embeddings.profiles.model"),
    ],
)
def test_a_bad_table_is_named_by_its_line(home, text, says):
    configure(home, text)
    with fails("config::invalid", says):
        _ = home.castle


def test_doctor_looks_into_the_named_tables(home, far):
    configure(home, FAR.format(url=far.server.url).replace("model =", "modle ="))
    (home.path / ".config/memcastle/config.toml").chmod(0o644)
    warnings = " ".join(summary for status, summary in findings(home, "config") if status == "warning")
    assert "profiles.far.modle" in warnings and "providers.cloud.api_key" in warnings and "base_url" not in warnings
    status, summary = findings(home, "embeddings")[-1]
    assert status == "error" and "`embeddings.profiles.far.model`" in summary
