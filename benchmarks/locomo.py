"""How often search finds the right session of a long conversation.

The questions and their labels are LoCoMo's (Maharana et al., ACL 2024; CC BY-NC 4.0), so the file is
not part of this project: give its path.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import Bench, report, skip
from memcastle import Castle

TARGETS = {
    "lexical": {"hit@1": 0.69, "hit@5": 0.91, "recall@10": 0.93},
    "auto": {"hit@1": 0.785, "hit@5": 0.935, "recall@10": 0.945},
    "semantic": {},
    "hybrid": {"hit@1": 0.71, "hit@5": 0.92, "recall@10": 0.95},
}
BEFORE_EMBED = ("lexical", "auto")
AFTER_EMBED = ("semantic", "hybrid")
HITS = 20  # Enough for ten files, since a long one is two drawers.

Scores = dict[tuple[str, str], list[float]]
"""For each ranking and measure, a value for every question."""


def run(bench: Bench, new_home: Callable[[], dict[str, str]] | None = None) -> None:
    if bench.locomo is None:
        return skip("give the path of a LoCoMo file")
    scores: Scores = defaultdict(list)
    for sample in json.loads(bench.locomo.read_bytes()):
        home = (new_home or bench.new_home)()
        bench.memcastle(home, "mine", write_sessions(sample["conversation"], Path(home["HOME"], "talk")))
        ask_all(home, sample, BEFORE_EMBED, scores)
        bench.memcastle(home, "embed")
        ask_all(home, sample, AFTER_EMBED, scores)
    report("questions", len(scores["auto", "hit@1"]))
    for (ranking, measure), values in scores.items():
        report(f"{ranking}: {measure}", float(mean(values)), at_least=TARGETS[ranking].get(measure))
    return None


def ask_all(home: dict[str, str], sample: dict[str, Any], rankings: tuple[str, ...], scores: Scores) -> None:
    """Ask one conversation's questions with each ranking, and add to the scores."""
    with Castle(environ=home) as castle:
        for question, right in questions(sample):
            for ranking in rankings:
                hits = castle.search(question, limit=HITS, ranking=ranking)
                files = [*dict.fromkeys(Path(hit.drawer.source.uri).stem for hit in hits)]
                scores[ranking, "hit@1"].append(bool(right & {*files[:1]}))
                scores[ranking, "hit@5"].append(bool(right & {*files[:5]}))
                scores[ranking, "recall@10"].append(len(right & {*files[:10]}) / len(right))


def write_sessions(conversation: dict[str, Any], folder: Path) -> Path:
    folder.mkdir()
    for name, turns in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            lines = [conversation[f"{name}_date_time"], *(f"{turn['speaker']}: {turn['text']}" for turn in turns)]
            (folder / f"{name}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder


def questions(sample: dict[str, Any]) -> Iterator[tuple[str, set[str]]]:
    for each in sample["qa"]:
        if numbers := re.findall(r"D(\d+):", " ".join(each.get("evidence", []))):
            yield each["question"], {f"session_{int(number)}" for number in numbers}
