"""A 1 GB Claude Code transcript and a 500 MB ChatGPT export, both made up, within the default memory cap."""

import json
import random
import uuid
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.corpus import library_texts
from benchmarks.harness import Bench, report
from support.home import drawers_in

TRANSCRIPT_BYTES = 1_000_000_000
EXPORT_BYTES = 500_000_000
HERE = Path(__file__).parent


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
    bench.memcastle(home := bench.new_home(), "source", "enable", "claude")
    mined = bench.memcastle(home, "mine", "claude", transcript)
    (kept := bench.scratch / "kept").mkdir()
    export = map(json.loads, bench.memcastle(home, "export").output.split("\n")[:-1])
    drawers = [each["content"] for each in drawers_in(export)]
    for start in range(0, len(drawers), 10):
        (kept / f"{start}.txt").write_text("".join(drawers[start : start + 10]), encoding="utf-8")
    parsing = bench.python(bench.new_home(), HERE / "parse_only.py", transcript).seconds
    floor = bench.python(bench.new_home(), HERE / "floor.py", kept).seconds
    report("1 GB transcript: text kept", sum(map(len, drawers)) / 1e6, "MB")
    report("  parsing alone, plus the floor for that text", parsing + floor, "s")
    report("  mine / that", mined.seconds / (parsing + floor), "×", at_most=4)
    report("  largest process", mined.peak_mb, "MB")
    unchanged, appended = [], []
    for _ in range(5):
        unchanged.append(bench.memcastle(home, "mine", "claude", transcript).seconds)
        with transcript.open("a") as file:
            file.write(next(exchanges))
        appended.append(run := bench.memcastle(home, "mine", "claude", transcript))
        assert run.result["documents"] == 1
    report(
        "  one more exchange / an unchanged run",
        median(each.seconds for each in appended) / median(unchanged),
        "×",
        at_most=2,
    )
    transcript.unlink()

    write_export(export := bench.scratch / "export.zip", rng)
    bench.memcastle(home := bench.new_home(), "source", "enable", "chatgpt")
    mined = bench.memcastle(home, "mine", "chatgpt", export)
    assert not mined.result["skipped"]
    report("500 MB ChatGPT export: conversations", mined.result["documents"])
    report("  time", mined.seconds, "s")
    report("  largest process", mined.peak_mb, "MB")
