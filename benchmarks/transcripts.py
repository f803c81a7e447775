"""A 1 GB Claude Code transcript and a 500 MB ChatGPT export, both made up, within the default memory cap."""

import json
import random
import uuid
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.corpus import library_texts
from benchmarks.harness import Bench, Measured, compare, report, report_median
from support.home import drawers_in

TRANSCRIPT_BYTES = 1_000_000_000
EXPORT_BYTES = 500_000_000
FIRST_ROUNDS = 3
LATER_ROUNDS = 11


def passages(rng: random.Random) -> Callable[[int], str]:
    """Gives stretches of real text, of about the length that is asked for."""
    texts = library_texts()
    text = "".join(next(texts) for _ in range(600))
    return lambda length: text[
        (at := rng.randrange(len(text) - 2 * length)) : at + rng.randint(length // 4, 7 * length // 4)
    ]


def claude_exchanges(rng: random.Random) -> Iterator[str]:
    """Each prompt is followed by eight tool calls, whose results are written twice, as in real files."""
    some = passages(rng)
    parent = None

    def line(role: str, content: Any, **more: Any) -> str:
        nonlocal parent
        ids = {"uuid": str(uuid.UUID(int=rng.getrandbits(128))), "parentUuid": parent}
        parent = ids["uuid"]
        about = {
            "sessionId": "one",
            "cwd": "/work/rocket",
            "gitBranch": "main",
            "version": "2.1.0",
            "isSidechain": False,
        }
        usage = {"usage": dict.fromkeys(("input_tokens", "output_tokens", "cache_read_input_tokens"), 1234)}
        message = {"role": role, "content": content} | (usage if role == "assistant" else {})
        return (
            json.dumps(
                {"type": role, **ids, **about, "timestamp": "2026-03-01T09:00:00.000Z", "message": message, **more}
            )
            + "\n"
        )

    while True:
        lines = [line("user", some(300))]
        for tool in rng.choices(("Read", "Edit", "Bash"), k=8):
            path = f"/work/rocket/src/module_{rng.randrange(500)}.py"
            arguments = {"command": some(120)} if tool == "Bash" else {"file_path": path}
            lines.append(line("assistant", [{"type": "text", "text": some(200)}]))
            lines.append(line("assistant", [{"type": "tool_use", "name": tool, "input": arguments}]))
            result = some(4000)
            lines.append(line("user", [{"type": "tool_result", "content": result}], toolUseResult=result))
        lines.append(line("assistant", [{"type": "text", "text": some(1500)}]))
        yield "".join(lines)


def write_export(path: Path, rng: random.Random) -> None:
    some, size = passages(rng), 0
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w") as file,
    ):
        while size < EXPORT_BYTES:
            mapping = {
                str(number): {
                    "parent": str(number - 1) if number else None,
                    "message": {
                        "author": {"role": ("user", "tool", "assistant")[number % 3]},
                        "create_time": 1_772_355_600.5 + number,
                        "content": {"content_type": "text", "parts": [some((200, 4000, 1500)[number % 3])]},
                    },
                }
                for number in range(24)
            }
            size += file.write(
                (
                    ("," if size else "[") + json.dumps({"id": str(size), "current_node": "23", "mapping": mapping})
                ).encode()
            )
        file.write(b"]")


def run(bench: Bench) -> None:
    transcript = bench.scratch / "transcript.jsonl"
    rng = random.Random(1)
    exchanges = claude_exchanges(rng)
    size = 0
    with transcript.open("w") as file:
        while size < TRANSCRIPT_BYTES:
            size += file.write(next(exchanges))
    home = measure_first_mine(bench, transcript)
    measure_one_more(bench, transcript, home, exchanges)
    transcript.unlink()
    measure_export(bench, rng)


def measure_first_mine(bench: Bench, transcript: Path) -> dict[str, str]:
    """Report on first mines, and return the home folder of the last."""
    kept = bench.scratch / "kept"
    mines, baselines = [], []
    for _ in range(FIRST_ROUNDS):
        home = bench.new_home()
        bench.memcastle(home, "source", "enable", "claude")
        mines.append(bench.memcastle(home, "mine", "claude", transcript))
        if not kept.exists():
            report("1 GB transcript: text kept", write_kept_text(bench, home, kept) / 1e6, "MB")
        parsing = bench.script(bench.new_home(), "parse_only", transcript)
        floor = bench.script(bench.new_home(), "floor", kept)
        baselines.append(parsing.seconds + floor.seconds)
    compare("  mine / parsing, plus the floor for that text", mines, baselines, at_most=4)
    report("  largest process", max(mine.peak_mb for mine in mines), "MB", at_most=200)
    return home


def write_kept_text(bench: Bench, home: dict[str, str], folder: Path) -> int:
    """Write the text of a palace's drawers into files, and return its length."""
    folder.mkdir()
    export = map(json.loads, bench.memcastle(home, "export").output.split("\n")[:-1])
    texts = [drawer["content"] for drawer in drawers_in(export)]
    for start in range(0, len(texts), 10):
        (folder / f"{start}.txt").write_text("".join(texts[start : start + 10]), encoding="utf-8")
    return sum(map(len, texts))


def measure_one_more(bench: Bench, transcript: Path, home: dict[str, str], exchanges: Iterator[str]) -> None:
    """Compare one more exchange in the huge transcript with the same in a short one, which has its own palace."""
    short = bench.scratch / "short.jsonl"
    short.write_text(next(claude_exchanges(random.Random(2))))
    short_home = bench.new_home()
    bench.memcastle(short_home, "source", "enable", "claude")
    bench.memcastle(short_home, "mine", "claude", short)

    def mine_grown(path: Path, its_home: dict[str, str], exchange: str) -> Measured:
        with path.open("a") as file:
            file.write(exchange)
        mined = bench.memcastle(its_home, "mine", "claude", path)
        assert mined.result["documents"] == 1
        return mined

    in_huge, in_short = [], []
    for exchange in islice(exchanges, LATER_ROUNDS):
        in_huge.append(mine_grown(transcript, home, exchange))
        in_short.append(mine_grown(short, short_home, exchange))
    compare("  one more exchange / the same in a short transcript", in_huge, in_short, at_most=2)


def measure_export(bench: Bench, rng: random.Random) -> None:
    export = bench.scratch / "export.zip"
    write_export(export, rng)
    mines = []
    for _ in range(FIRST_ROUNDS):
        home = bench.new_home()
        bench.memcastle(home, "source", "enable", "chatgpt")
        mines.append(bench.memcastle(home, "mine", "chatgpt", export))
        assert not mines[-1].result["skipped"]
    report("500 MB ChatGPT export: conversations", mines[0].result["documents"])
    report_median("  time", [mine.seconds for mine in mines], "s")
    report("  largest process", max(mine.peak_mb for mine in mines), "MB", at_most=200)
