import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import forking
from support.daemon import Daemon
from support.embeddings import Embeddings
from support.github import GitHub
from support.home import Home
from support.postgres import HOW_TO_GET_ONE, cluster_if_any
from support.registry import Publisher
from support.server import Server
from support.steps import Steps

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One compile cache for all workers, so that the runtime is compiled once."""
    if named := os.environ.get("MEMCASTLE_TEST_CACHE"):
        return Path(named)
    base = tmp_path_factory.getbasetemp()
    return (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"


@pytest.fixture(autouse=True)
def _quick_sandboxes(request, monkeypatch):
    if forking.ENABLED and request.path.parent.name != "sandbox":
        monkeypatch.setattr("memcastle.sandbox.runner.spawn", forking.spawn_sandbox)


@pytest.fixture
def home(tmp_path, cache):
    made = Home(tmp_path.resolve() / "home", cache)
    yield made
    made.close()


@pytest.fixture
def daemon(home):
    """Starts the daemon of `home`: `daemon(*flags)`."""
    started = []

    def start(*words):
        started.append(Daemon(home, *words))
        return started[-1]

    yield start
    for each in started:
        each.stop()
        assert "Traceback" not in each.log, each.log


@pytest.fixture
def serve():
    """Starts loopback servers: `serve(handler)`."""
    servers = []

    def start(handler, tls=None):
        servers.append(Server(handler, tls))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def github(home):
    simulator = GitHub()
    home.environ["MEMCASTLE_ENDPOINTS_GITHUB"] = simulator.url
    home.castle.sources.enable("github")
    yield simulator
    simulator.close()


@pytest.fixture
def steps(home):
    origin = Steps(home)
    yield origin
    origin.close()


@pytest.fixture(scope="session")
def postgres():
    with cluster_if_any() as cluster:
        if cluster is None:
            (pytest.fail if os.environ.get("MEMCASTLE_TEST_NEEDS_POSTGRES") else pytest.skip)(HOW_TO_GET_ONE)
        yield cluster


@pytest.fixture
def team_url(postgres, home):
    """The palace of `home` is in PostgreSQL."""
    home.environ["MEMCASTLE_STORE_URL"] = url = postgres.new_database()
    home.castle.migrate()
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def either_backend(request):
    if request.param == "postgresql":
        request.getfixturevalue("team_url")


@pytest.fixture
def embeddings(home, serve):
    return Embeddings(home, serve)


@pytest.fixture
def publisher(home):
    return Publisher(home)


@pytest.fixture
def samples():
    folder = Path(__file__).parents[2] / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("the recorded samples are not beside this checkout")
    return folder
