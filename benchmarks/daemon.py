"""The daemon: a burst of deliveries, the wait for a saved file, and what it costs to be idle."""

import hmac
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, compare, report
from memcastle import Castle
from support.daemon import eventually

DELIVERIES, SENDERS = 1_000, 8
STRANGERS, STRANGER_BYTES = 16, 25 << 20
SAVES, DEBOUNCE_SECS = 7, 0.5
IDLE_SECS = 30
SECRET = "the benchmark's secret"


def run(bench: Bench) -> None:
    folder = write_corpus(bench.scratch / "watched", 200, 1)
    home = bench.new_home(MEMCASTLE_WEBHOOK_ENABLE="true", MEMCASTLE_WEBHOOK_PORT="0", HOOK=SECRET)
    bench.memcastle(home, "mine", folder)
    mines = []
    for number in range(SAVES):
        (folder / "edited.md").write_text(f"Edit {number}")
        mines.append(bench.memcastle(home, "mine", folder))
    with Castle(environ=home) as castle:
        castle.miners.set("m", source="directory", locator=str(folder))
        for name, more in {
            "watch": {"settings": {"debounce": f"{DEBOUNCE_SECS * 1000:.0f}ms"}},
            "webhook": {"credential": {"type": "env", "name": "HOOK"}},
            "schedule": {"settings": {"cron": "@yearly"}},
        }.items():
            castle.triggers.set(name, miner="m", type=name, enabled=True, **more)
        with bench.daemon(home) as pid:
            _burst(castle)
            waits = [_save(castle, folder, number) - DEBOUNCE_SECS for number in range(SAVES)]
            compare("(save until searchable - debounce) / its mine", waits, mines, at_most=1.5)
            _idle(castle, psutil.Process(pid))
            _strangers(castle, psutil.Process(pid))


def await_rest(castle: Castle) -> None:
    eventually(lambda: not castle.status().jobs.keys() & {"queued", "running"}, 600)


def _burst(castle: Castle) -> None:
    url = eventually(lambda: castle.triggers.get("webhook").endpoint)
    proof = "sha256=" + hmac.new(SECRET.encode(), b"{}", "sha256").hexdigest()
    most, done = Counter[str](), threading.Event()

    def look() -> None:
        while not done.wait(0.002):
            most.__ior__(Counter(job.status for job in castle.jobs.list(kind="mine")))

    def send(number: int) -> str:
        headers = {"X-Hub-Signature-256": proof, "X-GitHub-Delivery": str(number)}
        return client.post(url, content=b"{}", headers=headers).json()["job"]

    with httpx.Client(trust_env=False) as client, ThreadPoolExecutor(SENDERS + 1) as pool:
        pool.submit(look)
        began = time.perf_counter()
        try:
            jobs = Counter(pool.map(send, range(DELIVERIES)))
        finally:
            done.set()
    report("deliveries a second", int(DELIVERIES / (time.perf_counter() - began)))
    await_rest(castle)
    served = sum(jobs[id] for id in jobs if castle.jobs.get(id).status == "completed")
    report("runs that served them", len(jobs))
    report("deliveries lost", DELIVERIES - served, at_most=0)
    report("most runs running at once", most["running"], at_most=1)
    report("most runs waiting at once", most["queued"], at_most=1)


def _strangers(castle: Castle, process: psutil.Process) -> None:
    """Report how much of the largest forged deliveries the daemon holds, just before their last bytes."""
    url = httpx.URL(castle.triggers.get("webhook").endpoint)
    head = f"POST {url.path} HTTP/1.1\r\nHost: a\r\nX-Hub-Signature-256: 0\r\nContent-Length: {STRANGER_BYTES}\r\n\r\n"
    unfinished = head.encode() + bytes(STRANGER_BYTES - 1)
    before = process.memory_info().rss
    with ExitStack() as stack:
        for _ in range(STRANGERS):
            stack.enter_context(socket.create_connection((url.host, url.port))).sendall(unfinished)
        growth = process.memory_info().rss - before
    report("memory taken / bytes of unfinished deliveries", growth / (STRANGERS * STRANGER_BYTES), "×", at_most=0.05)


def _save(castle: Castle, folder: Path, number: int) -> float:
    await_rest(castle)
    began = time.perf_counter()
    (folder / f"new{number}.md").write_text(word := f"freshword{number}")
    while not castle.search(word, ranking="lexical"):
        time.sleep(0.01)
    return time.perf_counter() - began


def _idle(castle: Castle, process: psutil.Process) -> None:
    await_rest(castle)
    before = sum(process.cpu_times()[:2])
    time.sleep(IDLE_SECS)
    share = (sum(process.cpu_times()[:2]) - before) / IDLE_SECS
    memory = sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    report("idle, with its children", memory / 1e6, "MB", at_most=150)
    report("idle", share * 100, "% core", at_most=1)
