"""Fixtures for the real coding agents. `make test-agents` downloads them, and runs these tests without a network."""

import socket
import subprocess

import pytest

from support import agent_programs
from support.home import Home
from support.model import Model
from support.real_agents import RealAgent


@pytest.fixture(scope="session", autouse=True)
def _only_loopback():
    """Refuse to start other people's programs where they could reach a network."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("run `make test-agents`, which leaves only loopback in reach")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@pytest.fixture
def home(tmp_path, cache):
    """A home folder whose path needs quoting, in a shell and in JSON."""
    made = Home(tmp_path.resolve() / 'Ada\'s "own" home', cache)
    made.environ["PATH"] = agent_programs.search_path()
    yield made
    made.close()


@pytest.fixture
def agents(home):
    """Sets agents up in one project, without memcastle: `agents(id)`."""
    model = Model()
    project = home.write({}, "rocket")
    subprocess.run(["git", "init", "-q", project], check=True)
    yield lambda id: RealAgent(id, home, model, project)
    model.server.close()
