"""What the prompt hook recalls for related and unrelated prompts, and how soon a turn can be found."""

import json
import re
import time
import uuid
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.harness import Bench, Measured, report
from benchmarks.recall_palace import fill, labelled
from memcastle import Castle
from memcastle.private_files import locked
from support.daemon import eventually
from support.transcripts import Claude


class Hooks:
    """A filled palace, and the hooks of an agent that works in its project."""

    def __init__(self, bench: Bench, *, with_distractors: bool) -> None:
        self.bench = bench
        self.home = bench.new_home()
        self.project = fill(self.home, with_distractors=with_distractors)
        with Castle(environ=self.home) as castle:
            drawers = [record for record in castle.export() if record["type"] == "drawer"]
        self.texts = {drawer["id"][-7:]: drawer["content"] for drawer in drawers}

    def send(self, event: str, prompt: str = "") -> Measured:
        """Run the hook, in a new session."""
        sent = {"hook_event_name": event, "session_id": str(uuid.uuid4()), "cwd": str(self.project), "prompt": prompt}
        return self.bench.memcastle(self.home, "hook", "codex", "--recall", stdin=json.dumps(sent))

    def recalled(self, prompt: str) -> list[str]:
        """The whole texts of the drawers that a prompt recalls."""
        output = self.send("UserPromptSubmit", prompt).output
        failures = list(Path(self.home["HOME"]).glob(".local/state/memcastle/hooks/failures/*"))
        assert not failures, failures[0].read_text()  # A hook that fails would pass for one that keeps quiet.
        if not output:
            return []
        block = json.loads(output)["hookSpecificOutput"]["additionalContext"]
        return [self.texts[id] for id in re.findall(r"^- `(\w+)`", block, re.MULTILINE)]

    def wait_for_workers(self) -> None:
        for lock in Path(self.home["HOME"]).glob(".local/state/memcastle/hooks/spools/*/worker.lock"):
            with locked(lock):
                pass


def run(bench: Bench) -> None:
    large = Hooks(bench, with_distractors=True)
    small = Hooks(bench, with_distractors=False)
    for hooks in (large, small):
        report("drawers in the palace", len(hooks.texts))
        for half in ("tune", "held_out"):
            score(hooks, half)
    measure_freshness(large)


def score(hooks: Hooks, half: str) -> None:
    prompts = labelled(half)
    is_right = []
    others = 0
    for memory in prompts["memories"]:
        answer = memory.get("note") or memory["assistant"]
        for prompt in memory["prompts"]:
            texts = hooks.recalled(prompt)
            is_right.append(any(answer in text for text in texts))
            others += sum(answer not in text for text in texts)
    is_quiet = [not hooks.recalled(prompt) for prompt in prompts["unrelated"]]
    report(f"{half}: the right memory, for {len(is_right)} related", sum(is_right) / len(is_right), at_least=0.8)
    report(f"{half}: other hits, for all of those together", others)
    report(f"{half}: nothing, for {len(is_quiet)} unrelated", sum(is_quiet) / len(is_quiet), at_least=0.9)


def measure_freshness(hooks: Hooks) -> None:
    waits = []
    with Castle(environ=hooks.home) as castle:
        for number in range(5):
            name = f"fresh{number}"
            transcript = Path(hooks.home["HOME"]) / ".claude/projects" / f"{name}.jsonl"
            transcript.write_text(str(Claude(name).user("Say something new.").assistant(name)))
            sent = json.dumps({"hook_event_name": "Stop", "transcript_path": str(transcript)})
            began = time.perf_counter()
            hooks.bench.memcastle(hooks.home, "hook", "claude-code", stdin=sent)
            eventually(partial(castle.search, f'"{name}"', ranking="lexical"))
            waits.append(time.perf_counter() - began)
            hooks.wait_for_workers()
    report("from a turn's end until it is found", median(waits), "s")
