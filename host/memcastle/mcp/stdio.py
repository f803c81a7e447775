"""Serve one agent over standard input and output. It needs no daemon."""

import asyncio
import threading
from contextlib import ExitStack

from mcp.server.stdio import stdio_server

from memcastle.config.daemon_folder import DaemonFolder
from memcastle.mcp.server import make_server
from memcastle.model.jobs import Job
from memcastle.services.castle import Castle


def serve_stdio(castle: Castle) -> None:
    ours: set[str] = set()
    lock = threading.Lock()
    with ExitStack() as stack:

        def attend(job: Job) -> None:
            """A daemon outlives the agent, so it gets the job if there is one."""
            if DaemonFolder.of(castle.config).live():
                return
            with lock:
                is_first = not ours
                ours.add(job.id)
                if is_first:
                    stack.enter_context(castle.unattended().working(ours))

        async def serve() -> None:
            server = make_server(castle, attend)
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

        asyncio.run(serve())
