import pytest

from support.daemon import eventually
from support.home import fails

FROM_ENV = {"type": "env", "name": "THE_TOKEN"}


def sent(server):
    return [request.headers["authorization"] for request in server.requests]


def test_a_variables_secret_reaches_the_server_and_is_kept_nowhere(home, api):
    saved = home.json("miner", "set", "m", "--source", "tested", "--credential-env", "THE_TOKEN")
    assert saved["miner"]["credential"] == {"kind": "env", "place": "$THE_TOKEN", "available": False}
    with fails("miner::not_runnable", "THE_TOKEN is not set"):
        home.castle.miners.run("m")
    home.environ["THE_TOKEN"] = "secret-one"
    said = home.run("miner", "run", "m", "-vv") + home.run("miner", "get", "m")
    assert (sent(api), home.texts()) == (["Bearer secret-one"], ["the data"])
    assert "secret-one" not in str(said) + str(home.files("."))
    with fails("credential::required"):
        home.mine("tested")


def test_a_files_secret_is_read_anew_for_each_run(home, api):
    home.json("miner", "set", "m", "--source", "tested", "--credential-file", "keys/token")
    miners = home.castle.miners
    for content in (b"one\n", b"\xef\xbb\xbftwo\r\n", "three".encode("utf-16")):
        home.write({"token": content}, "keys")
        miners.run("m")
    assert sent(api) == ["Bearer one", "Bearer two", "Bearer three"]


@pytest.mark.parametrize(("content", "said"), [(None, "cannot be read"), ("\n", "is empty"), ("a\nb", "no token has")])
def test_a_file_that_holds_no_token_sends_nothing(home, api, content, said):
    folder = home.write({"token": content} if content else {}, "keys")
    credential = {"type": "file", "path": str(folder / "token")}
    home.castle.miners.set("m", source="tested", credential=credential)
    with fails("miner::not_runnable", said):
        home.castle.miners.run("m")
    assert api.requests == []


def test_a_secret_goes_to_another_server_only_once_it_is_named_again(home, api, serve):
    other = serve(lambda request: (200, "other data"))
    home.environ["THE_TOKEN"] = "one"
    home.castle.miners.set("m", source="tested", credential=FROM_ENV)
    home.environ["MEMCASTLE_ENDPOINTS_TESTED"] = other.url
    with fails("miner::not_runnable", "another server"):
        home.castle.miners.run("m")
    assert other.requests == []
    home.castle.miners.set("m", credential=FROM_ENV)
    home.castle.miners.run("m")
    assert sent(other) == ["Bearer one"]


def test_a_secret_goes_to_another_source_only_once_it_is_named_again(home, api):
    home.castle.miners.set("m", source="github", credential=FROM_ENV)
    with fails("miner::invalid", "given to github"):
        home.castle.miners.set("m", source="tested")
    assert home.castle.miners.set("m", source="tested", credential=FROM_ENV).identity_changed


def test_a_queued_run_takes_the_daemons_variable_though_the_shell_has_none(home, api, daemon):
    home.castle.miners.set("m", source="tested", credential=FROM_ENV)
    home.environ["THE_TOKEN"] = "the-daemons"
    daemon()
    del home.environ["THE_TOKEN"]
    home.castle.miners.run("m", detach=True)
    assert eventually(lambda: sent(api)) == ["Bearer the-daemons"]
    assert home.run("status")[0] == home.run("doctor")[0] == 0
