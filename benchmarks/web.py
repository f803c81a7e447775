"""The web pages on 100,000 drawers, beside `GET /api/search`, all from one daemon.

`MEMCASTLE_BENCH_PALACE=FOLDER` keeps the SQLite palace there for the next run, and leaves PostgreSQL out.
"""

import json
import os
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import httpx

from benchmarks.harness import Bench, compare, report, skip
from benchmarks.web_palace import LONG_SESSION, LONG_TURNS, fill
from memcastle import Castle
from support.postgres import cluster_if_any
from support.web import signed_in_client

ROUNDS = 9
SEARCHES = {
    "a common word": "search?q=ValueError",
    "a less common word": "search?q=zipfile",
    "a rare word": "search?q=Mersenne",
    "two words": "search?q=socket timeout",
    "a question": "search?q=how is a temporary directory removed",
    "a phrase": 'search?q="keyword argument"',
    "in one project": "search?q=encoding&project=project_7",
    "by words alone": "search?q=zipfile&ranking=lexical",
}
"""The address of each, which is the same under `/api` and among the pages."""

# Left to itself, the daemon would embed and extract from the whole palace while it is being timed.
DAEMON_SETTINGS = {
    "MEMCASTLE_WEB_ENABLE": "true",
    "MEMCASTLE_EMBEDDINGS_PROVIDER": "none",
    "MEMCASTLE_EXTRACTION_PROVIDER": "none",
}

Seconds = dict[str, list[float]]


def run(bench: Bench) -> None:
    kept = os.environ.get("MEMCASTLE_BENCH_PALACE")
    print("  SQLite")
    if kept:
        return measure(bench, bench.new_home(MEMCASTLE_PALACE_PATH=os.path.abspath(kept)))
    measure(bench, bench.new_home())
    with cluster_if_any() as cluster:
        if cluster is None:
            return skip("PostgreSQL is not on the PATH")
        print("  PostgreSQL")
        return measure(bench, bench.new_home(MEMCASTLE_STORE_URL=cluster.new_database()))


def measure(bench: Bench, home: dict[str, str]) -> None:
    """Report on the palace of one home, which is filled first if it is empty."""
    home = home | DAEMON_SETTINGS
    with Castle(environ=home) as castle:
        castle.migrate()
        if not castle.summary.drawers():
            fill(castle, bench.scratch)
        report("drawers", castle.summary.drawers())
        pages = _pages(castle)
        with _clients(bench, home, castle) as (rest, browser):
            first_home = _time(browser, "")
            first_search = _time(rest, SEARCHES["two words"])
            _round(castle, rest, browser, pages, defaultdict(list))  # It loads the code and the templates of the rest.
            seconds: Seconds = defaultdict(list)
            for _ in range(ROUNDS):
                _round(castle, rest, browser, pages, seconds)
    report("the first Home / the first REST search", first_home / first_search, "×")
    _report_rounds(seconds, pages)


def _pages(castle: Castle) -> dict[str, str]:
    """Return the addresses of Home, of the long thread at three places, and of a timeline."""
    turns = [turn for turn in castle.threads.read(LONG_SESSION).turns if not turn.continues]
    assert len(turns) == LONG_TURNS
    return {
        "Home": "",
        "the long thread, at its start": f"thread/{turns[0].drawer}",
        "the long thread, in its middle": f"thread/{turns[LONG_TURNS // 2].drawer}",
        "the long thread, at its end": f"thread/{turns[-1].drawer}",
        "the timeline": "timeline",
    }


@contextmanager
def _clients(bench: Bench, home: dict[str, str], castle: Castle) -> Iterator[tuple[httpx.Client, httpx.Client]]:
    """Start a daemon, and yield a client of its REST API and one that is signed in to its pages."""
    with bench.daemon(home):
        daemon = castle.status().daemon
        assert daemon is not None
        headers = {"Authorization": f"Bearer {Path(daemon.token_file).read_text().strip()}"}
        link = json.loads(bench.memcastle(home, "ui", "--no-browser").output)["url"]
        with (
            httpx.Client(base_url=f"{daemon.url}/api", headers=headers, timeout=60, trust_env=False) as rest,
            closing(signed_in_client(link)) as browser,
        ):
            yield rest, browser


def _round(castle: Castle, rest: httpx.Client, browser: httpx.Client, pages: dict[str, str], seconds: Seconds) -> None:
    """Time each request once. A write comes first, so that no cache can hide a cost."""
    note = castle.drawers.note("notes", "notes", f"The round {uuid.uuid4()} begins.").drawer
    for what, address in pages.items():
        seconds[what].append(_time(browser, address, showing="marathon"))
    for what, address in SEARCHES.items():
        assert rest.get(address).json()  # So that neither of the next two is the first to read these drawers.
        seconds[f"REST, {what}"].append(_time(rest, address))
        seconds[f"page, {what}"].append(_time(browser, address, showing="<mark"))
    castle.drawers.delete(note.id)


def _time(client: httpx.Client, address: str, showing: str = "") -> float:
    """Return the seconds until the whole answer is here, and check that it has a text."""
    began = time.perf_counter()
    response = client.get(address)
    seconds = time.perf_counter() - began
    assert showing in response.raise_for_status().text, address
    return seconds


def _report_rounds(seconds: Seconds, pages: dict[str, str]) -> None:
    """Report the searches beside the same by REST, and the other pages beside the median REST search."""
    rest = list(zip(*(seconds[f"REST, {what}"] for what in SEARCHES), strict=True))
    page = list(zip(*(seconds[f"page, {what}"] for what in SEARCHES), strict=True))
    typical = [median(one_round) for one_round in rest]
    compare("the search pages / the REST searches", [*map(sum, page)], [*map(sum, rest)], at_most=1.5)
    for what in SEARCHES:
        compare(f"  {what}", seconds[f"page, {what}"], seconds[f"REST, {what}"])
    for what in pages:
        compare(what, seconds[what], typical, at_most=None if what == "the timeline" else 3)
