"""`memcastle mine`: run a source, and perhaps save the run for the daemon to repeat."""

from functools import partial
from typing import Annotated, Any

from memcastle.cli.daemon_client import offer_daemon, saved_line
from memcastle.cli.options import Detach, Full, Priority
from memcastle.cli.parameters import Argument, Option
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.running import offer_to_enable, run_and_show
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import abbreviate_home
from memcastle.wording.run_words import parse_source_words


def mine(
    words: Annotated[list[str], Argument(metavar="(PATH | SOURCE [PLACE]) [KEY=VALUE]...")],
    wing: Annotated[str | None, Option(metavar="NAME", help="File into this wing, now and in later runs.")] = None,
    full: Full = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Count what would change, and change nothing.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Agree to a large retirement, or to a new place.")] = False,
    detach: Detach = False,
    priority: Priority = 0,
    watch: Annotated[bool, Option("--watch", help="Also have the daemon mine it when its files change.")] = False,
    every: Annotated[
        str | None, Option(metavar="DURATION", help="Also have the daemon mine it this often, such as 1h.")
    ] = None,
) -> None:
    """Mine a folder, or any other source, into the palace.

    \b
      memcastle mine ~/project include='*.md'
      memcastle mine github owner/repo since=2026-09

    A second run files only what has changed. `memcastle source show SOURCE` lists a source's options.
    """
    castle = terminal.castle
    source, locator, options = parse_source_words(words, castle.sources, "mine")
    offer_to_enable(source)
    title = f"Mining {abbreviate_home(locator or source)}"
    run_flags: dict[str, Any] = {"full": full, "yes": yes, "detach": detach, "priority": priority}
    if not watch and every is None:
        mine_once = partial(castle.mine, source, locator, options, wing=wing, dry_run=dry_run, **run_flags)
        run_and_show(title, lambda display: mine_once(observer=display))
        return
    if dry_run:
        raise usage("--dry-run saves nothing, so it goes with neither --watch nor --every", command="memcastle mine")
    triggers = castle.keep_fresh(
        source, locator, options, watch=watch, every=every, wing=wing, yes=yes, observer=ProgressDisplay()
    )
    miner = triggers[0].miner  # They all run the same one.
    terminal.tell(*map(saved_line, triggers))
    run_and_show(title, lambda display: castle.miners.run(miner, observer=display, **run_flags), triggers=triggers)
    if not detach:
        offer_daemon()
