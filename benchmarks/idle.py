"""What a daemon spends on waiting: inotify watches beside a large ignored folder, and idle event streams."""

import sys
import time
from contextlib import ExitStack

import httpx
import psutil

from benchmarks.daemon import await_rest
from benchmarks.harness import Bench, report, skip
from memcastle import Castle
from support.daemon import eventually
from support.inotify import instances_of, watched_inodes

FOLDERS = 400
IGNORED_FOLDERS = 4_400
STREAMS = 50
IDLE_SECS = 30


def run(bench: Bench) -> None:
    _streams(bench)
    if sys.platform == "linux":
        _watches(bench)
    else:
        skip("only Linux has inotify")


def _streams(bench: Bench) -> None:
    home = bench.new_home()
    bench.memcastle(home, "note", "so that there is a palace")
    with Castle(environ=home) as castle, bench.daemon(home) as pid, ExitStack() as stack:
        daemon = castle.status().daemon
        assert daemon
        with open(daemon.token_file) as file:
            headers = {"Authorization": f"Bearer {file.read().strip()}"}
        client = stack.enter_context(httpx.Client(headers=headers, trust_env=False, timeout=60))
        shares = []
        for more in (1, STREAMS - 1):
            for _ in range(more):
                stack.enter_context(client.stream("GET", f"{daemon.url}/api/events")).raise_for_status()
            shares.append(_share_of_a_core(psutil.Process(pid)))
    one, many = shares
    report("one idle event stream", one * 100, "% core")
    report(f"{STREAMS} idle event streams / one", many / one, "×", at_most=1.5)


def _share_of_a_core(process: psutil.Process) -> float:
    before = sum(process.cpu_times()[:2])
    time.sleep(IDLE_SECS)
    return float(sum(process.cpu_times()[:2]) - before) / IDLE_SECS


def _watches(bench: Bench) -> None:
    project = bench.scratch / "with_node_modules"
    for number in range(FOLDERS - 1):
        (project / f"folder{number}").mkdir(parents=True)
    for number in range(IGNORED_FOLDERS):
        (project / f"node_modules/package{number}").mkdir(parents=True)
    (project / "a.md").write_text("watched")
    home = bench.new_home()
    with Castle(environ=home) as castle:
        castle.miners.set("m", source="directory", locator=str(project))
        castle.triggers.set("t", miner="m", type="watch", enabled=True)
        with bench.daemon(home) as pid:
            eventually(lambda: castle.search("watched"))
            await_rest(castle)
            report("inotify watches / folders that are not ignored", len(watched_inodes(pid)) / FOLDERS, "×", at_most=1)
            report("inotify instances", instances_of(pid), at_most=1)
            report("the daemon's threads", psutil.Process(pid).num_threads())
