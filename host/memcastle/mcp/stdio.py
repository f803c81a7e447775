"""Serve one agent over standard input and output. It needs no daemon."""

import asyncio
import threading
from contextlib import ExitStack

from mcp.server.stdio import stdio_server

from memcastle.config.daemon_folder import DaemonFolder
from memcastle.mcp.server import make_server
from memcastle.mcp.toolbox import Toolbox
from memcastle.model.jobs import Job
from memcastle.services.castle import Castle


def serve_stdio(castle: Castle, tools: Toolbox, agent: str | None) -> None:
    """Serve the tools until the agent closes standard input. `agent` is its name, if not the one that it gives."""
    job_ids: set[str] = set()
    lock = threading.Lock()
    with ExitStack() as stack:

        def ensure_worker(job: Job) -> None:
            """Run a job that the agent has queued, unless there is a daemon, which outlives the agent."""
            if DaemonFolder.of(castle.config).live():
                return
            with lock:
                is_first = not job_ids
                job_ids.add(job.id)
                if is_first:  # The one worker shares the set, so it sees the later jobs too.
                    stack.enter_context(castle.unattended().working(job_ids))

        async def serve() -> None:
            server = make_server(castle, ensure_worker, tools=tools, agent=agent)
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

        asyncio.run(serve())
