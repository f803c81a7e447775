"""`memcastle ui`: open the palace in a browser."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from memcastle.cli.browser import open_in_browser
from memcastle.cli.daemon_client import mention_stopped_jobs
from memcastle.cli.terminal import terminal
from memcastle.cli.text import accent, dim
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.config.passes import Passes
from memcastle.model import limits
from memcastle.web.links import new_link


def ui(
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65_535, help="Serve on this port; 0 takes any.")
    ] = None,
) -> None:
    """Search and read the palace in a browser.

    It prints a one-time link, and opens it. The pages come from the daemon if that has `web.enable`, or else from this
    command, until Ctrl-C.
    """
    castle = terminal.castle
    castle.changes()  # A palace that cannot be opened, or a mode that forbids reading it, fails here.

    def offer_link(server_url: str, credentials_dir: Path, *, served_by: str) -> None:
        link = new_link(server_url, Passes(credentials_dir), castle.mode)
        _print_link(link, served_by=served_by)
        if not no_browser and not open_in_browser(link):
            terminal.note("no browser could be started, so open the link yourself.")

    daemon = DaemonFolder.of(castle.config).live()
    if daemon and daemon.serves_pages and port is None:
        offer_link(daemon.url, Path(daemon.token_file).parent, served_by="daemon")
        return

    # Imported here, since `memcastle --help` loads the module of every command.
    from memcastle.daemon.logs import start_logging
    from memcastle.daemon.own_pages import serve_pages

    quietly = castle.config.settings.logging.replace(level="warning")
    start_logging(quietly, terminal.verbosity, None)
    stopped = serve_pages(castle, port, lambda url: offer_link(url, castle.config.credentials_dir, served_by="ui"))
    mention_stopped_jobs(stopped, how_to_resume="resume it under Jobs in `memcastle ui`")


def _print_link(link: str, *, served_by: str) -> None:
    minutes = limits.WEB_LINK_SECS // 60
    ending = "The daemon serves the pages." if served_by == "daemon" else "Ctrl-C stops serving the pages."
    lines = [accent(link), dim(f"This link signs one browser in, within {minutes} minutes. {ending}")]
    terminal.answer({"url": link, "expires_in_secs": limits.WEB_LINK_SECS, "served_by": served_by}, lambda: lines)
    sys.stdout.flush()
