import pytest


@pytest.fixture
def config(home):
    """The path of the config file, which is empty."""
    return home.write({"config.toml": ""}, ".config/memcastle") / "config.toml"


@pytest.fixture
def notes(home, config):
    """A folder, saved as the miner `notes`."""
    folder = home.write({"a.md": "the valve", "b.txt": "the pump"}, "notes")
    home.castle.miners.set("notes", source="directory", locator=str(folder))
    return folder


@pytest.fixture
def api(home, serve, config):
    """The server of `tested`, a source that needs a token. It refuses the token `revoked`."""
    server = serve(lambda request: (401 if "revoked" in request.headers["authorization"] else 200, "the data"))
    config.write_text(f'[endpoints]\ntested = "{server.url}"\n')
    home.add_source(
        "def acquire(self, run):\n    yield Raw('a', http.get('/data').json())",
        '[capabilities]\nneeds_credentials = true\n[permissions.http]\nauth = "bearer"',
    )
    return server
