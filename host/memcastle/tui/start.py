"""Run the terminal interface to its end, however that comes."""

import asyncio
import signal

from memcastle.model.jobs import Job
from memcastle.services.castle import Castle
from memcastle.tui.app import CastleApp
from memcastle.tui.logged_jobs import LoggedJobs


def run(castle: Castle) -> tuple[int, list[Job]]:
    """Show the interface until the user quits or a signal ends it. Return its exit status, and the jobs it stopped."""
    own_jobs = LoggedJobs(castle)
    app = CastleApp(castle, own_jobs)
    try:
        asyncio.run(_run_until_signal(app))
    finally:
        stopped = own_jobs.close()
    return app.return_code or 0, stopped


async def _run_until_signal(app: CastleApp) -> None:
    """Run the app. A signal quits it as a key would, so that it restores the terminal."""
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, app.exit)
    await app.run_async()
