"""Clients of the daemon and of `memcastle mcp`, for tests that are not asynchronous."""

import json
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from memcastle.mcp.server import make_server
from memcastle.mcp.tools import TOOLS
from support.daemon import Daemon, eventually
from support.home import Home


@contextmanager
def shared_daemon(tmp_path_factory, cache, prepare=lambda home: None):
    """For a fixture that outlives one test. Its clients may mine under `~/allowed`."""
    home = Home(tmp_path_factory.mktemp("shared").resolve() / "home", cache)
    home.set(allowed_roots=home.write({}, "allowed"))
    prepare(home)
    daemon = Daemon(home)
    try:
        yield daemon
    finally:
        daemon.stop()
        home.close()
    assert "Traceback" not in daemon.log, daemon.log


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response):
    """The status, and the code without its prefix."""
    error = response.json()
    assert [*error] == ["error", "code", "help"] and all(error.values()), error
    return response.status_code, error["code"].removeprefix("memcastle::")


def ended(get_job):
    return eventually(lambda: (job := get_job())["status"] not in ("queued", "running") and job)


class Agent:
    """The real MCP client. `agent("search", query=…)` calls `memcastle_search`."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    @property
    def instructions(self):
        return self._client.instructions

    def listing(self):
        return self._portal.call(self._client.list_tools)

    def tools(self):
        return self.listing().tools

    def result(self, tool, arguments):
        return self._portal.call(self._client.call_tool, f"memcastle_{tool}", arguments)

    def text(self, tool, arguments, *, is_error=False):
        result = self.result(tool, arguments)
        (block,) = result.content
        assert result.is_error == is_error, block.text
        return block.text

    def __call__(self, tool, /, **arguments):
        return json.loads(self.text(tool, arguments))

    def error(self, tool, /, **arguments):
        error = json.loads(self.text(tool, arguments, is_error=True))
        assert error["help"]
        return error | {"code": error["code"].removeprefix("memcastle::")}

    def mine(self, **arguments):
        job = self("mine", **arguments)
        return ended(lambda: self("job_get", id=job["id"]))


@contextmanager
def _agent(connection):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connection) as client:
        yield Agent(portal, client)


def over_stdio(home, folder, *flags, **client):
    words = ["-m", "memcastle", "mcp", *flags]
    server = StdioServerParameters(command=sys.executable, args=words, env=home.environ, cwd=folder)
    return _agent(Client(server, **client))


def in_process(castle, tools=TOOLS, agent=None, ensure_worker=lambda job: None, **client):
    """The real client and server without a transport, which is quick enough for many examples."""
    return _agent(Client(make_server(castle, ensure_worker, tools=tools, agent=agent), **client))


def over_http(daemon, headers=None, **client):
    @asynccontextmanager
    async def connect():
        sent = {"Authorization": f"Bearer {daemon.token}", **(headers or {})}
        async with (
            httpx2.AsyncClient(headers=sent, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{daemon.url}/mcp", http_client=http), **client) as made,
        ):
            yield made

    return _agent(connect())
