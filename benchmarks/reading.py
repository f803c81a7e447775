"""`show` of a session of 100,000 turns in a large palace, beside `drawer show`."""

import json
import random
import shutil
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, compare, report, skip
from benchmarks.transcripts import passages
from support.postgres import cluster_if_any

SESSIONS = 2_000
EXCHANGES_PER_SESSION = 20
LONG_SESSION = "the-long-one"
LONG_TURNS = 100_000
START = datetime(2026, 1, 1, tzinfo=UTC)
RUNS = 5


def run(bench: Bench) -> None:
    transcripts = bench.scratch / "reading-transcripts"
    session = _write_sessions(transcripts)
    files = write_corpus(bench.scratch / "reading-files", 2_000, 30)
    with ExitStack() as stack:
        homes = {"SQLite": bench.new_home()}
        cluster = stack.enter_context(cluster_if_any())
        if cluster is None:
            skip("PostgreSQL is not on the PATH")
        else:
            homes["PostgreSQL"] = bench.new_home(MEMCASTLE_STORE_URL=cluster.new_database())
        for backend, home in homes.items():
            bench.memcastle(home, "migrate")
            bench.memcastle(home, "source", "enable", "claude")
            bench.memcastle(home, "mine", "claude", transcripts)
            bench.memcastle(home, "mine", files)
            wings = json.loads(bench.memcastle(home, "wing", "list").output)
            report(f"{backend}: drawers", sum(wing["drawers"] for wing in wings))
            measure(bench, home, session)
    shutil.rmtree(transcripts)


def measure(bench: Bench, home: dict[str, str], session: str) -> None:
    """Report on one palace. `session` is the id of one of its short sessions."""

    def seconds(*words: object) -> list[float]:
        return [bench.memcastle(home, *words).seconds for _ in range(RUNS)]

    short = bench.memcastle(home, "show", session)
    long = bench.memcastle(home, "show", LONG_SESSION)
    turns = json.loads(long.output)["turns"]
    assert sum(not turn["continues"] for turn in turns) == LONG_TURNS
    in_short = json.loads(short.output)["turns"][-1]["short_id"]
    in_long = turns[len(turns) // 2]["short_id"]

    around = seconds("show", in_long, "--around", 2)
    compare("  show --around 2, amid the turns / drawer show", around, seconds("drawer", "show", in_short))
    exported = bench.memcastle(home, "export")
    report("  show 100,000 turns", long.seconds, "s")
    report("    its JSON", len(long.output) / 1e6, "MB")
    report("    its memory / that of a short session", long.peak_mb / short.peak_mb, "×", at_most=1.5)
    seconds_per_byte = exported.seconds / len(exported.output)
    report("    its time for a byte / that of an export", long.seconds / len(long.output) / seconds_per_byte, "×")


def _write_sessions(folder: Path) -> str:
    """Write many sessions over half a year and one very long one, and return the id of one of the many."""
    folder.mkdir()
    rng = random.Random(1)
    some = passages(rng)
    ids = [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(SESSIONS)]
    for number, id in enumerate(ids):
        began = START + timedelta(hours=2 * number)
        write_session(folder / f"{id}.jsonl", f"/work/project_{number % 20}", began, EXCHANGES_PER_SESSION, some, rng)
    write_session(folder / f"{LONG_SESSION}.jsonl", "/work/marathon", START, LONG_TURNS // 2, some, rng)
    return ids[SESSIONS // 2]


def write_session(
    path: Path, cwd: str, began: datetime, exchanges: int, some: Callable[[int], str], rng: random.Random
) -> None:
    """Write a Claude Code transcript in which each reply also edits a file and runs a command."""
    parent = None
    with path.open("w") as file:
        for number in range(exchanges):
            reply = [
                {"type": "text", "text": f"Well. {some(600)}"},
                {
                    "type": "tool_use",
                    "name": "Edit",
                    "input": {"file_path": f"{cwd}/src/module_{rng.randrange(500)}.py"},
                },
                {"type": "tool_use", "name": "Bash", "input": {"command": f"pytest -k case_{rng.randrange(500)}"}},
            ]
            for role, content in (("user", f"Please. {some(150)}"), ("assistant", reply)):
                id = str(uuid.UUID(int=rng.getrandbits(128)))
                time = (began + timedelta(minutes=number)).isoformat()
                about = {"uuid": id, "parentUuid": parent, "sessionId": path.stem, "cwd": cwd, "timestamp": time}
                file.write(json.dumps({"type": role, **about, "message": {"role": role, "content": content}}) + "\n")
                parent = id
