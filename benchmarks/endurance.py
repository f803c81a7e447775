"""What a daemon holds after 1,000 jobs, beside what it held after 100."""

import time

import psutil

from benchmarks.corpus import write_corpus
from benchmarks.daemon import await_rest
from benchmarks.harness import Bench, report
from memcastle import Castle

JOBS, FOLDERS = 1_000, 20


def run(bench: Bench) -> None:
    home, held = bench.new_home(), {}
    folders = [write_corpus(bench.scratch / f"busy{number}", 5, 0.005) for number in range(FOLDERS)]
    with bench.daemon(home) as pid, Castle(environ=home) as castle:
        process = psutil.Process(pid)
        for done in range(FOLDERS, JOBS + 1, FOLDERS):
            for folder in folders:
                (folder / "log.txt").write_text(f"{folder.name} has been mined {done} times")
            jobs = [castle.mine("directory", folder, detach=True) for folder in folders]
            assert {castle.jobs.wait(job.id).status for job in jobs} == {"completed"}
            if done in (JOBS // 10, JOBS):
                time.sleep(5)  # For the last embedding to be queued.
                await_rest(castle)
                held[done] = (
                    process.memory_info().rss / 1e6,
                    process.num_fds(),
                    process.num_threads(),
                    len(process.children(True)),
                )
    labels = ("memory, MB", "open files", "threads", "child processes")
    for label, early, late in zip(labels, *held.values(), strict=True):
        report(f"{label}, after {JOBS // 10}", early)
        report(f"{label}, after {JOBS:,}", late, at_most=round(early * 1.1 + 2 * bool(early)))
