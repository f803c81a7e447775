"""How many shapes of secret redaction catches, how often it matches in real text, and what it costs a first mine."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

from benchmarks.corpus import copy_library
from benchmarks.harness import Bench, report, report_median, skip
from memcastle.model.redaction import redact, redact_key
from support.secret_shapes import ALL_SHAPES, FORMS, HARMLESS, is_caught_whole

SEEDS = 10
ROUNDS = 5


def run(bench: Bench) -> None:
    report("shapes", len(ALL_SHAPES), at_least=150)
    for form in FORMS:
        report(f"caught whole, {form}", _percent_caught(form, redact), "%", at_least=95)
        report("  by the first rules", _percent_caught(form, redact_key), "%")
    report(f"changed, of {len(HARMLESS)} harmless texts", sum(redact(text) != text for text in HARMLESS), at_most=0)
    report("  by the first rules", sum(redact_key(text) != text for text in HARMLESS))

    library = Path(sysconfig.get_path("stdlib"))
    _report_matches("Python's library", [path for path in library.rglob("*.py") if "site-packages" not in path.parts])
    if shutil.which("npm"):
        modules = subprocess.run(["npm", "root", "-g"], capture_output=True, text=True, check=True).stdout.strip()
        folders = (Path(modules) / "npm", Path(sysconfig.get_path("purelib")))
        _report_matches("Markdown", [path for folder in folders for path in folder.rglob("*.md")])
    else:
        skip("the Markdown is npm's, which is not installed")

    tree = copy_library(bench.scratch / "library")
    shares = []
    for _ in range(ROUNDS):
        with_redaction = bench.memcastle(bench.new_home(), "mine", tree)
        without = bench.memcastle(bench.new_home(MEMCASTLE_MINING_REDACT="false"), "mine", tree)
        shares.append(100 * (1 - without.cpu_seconds / with_redaction.cpu_seconds))
    report_median("share of redaction in a first mine's CPU time", shares, "%", at_most=15)


def _percent_caught(form: str, rules) -> float:
    caught = [is_caught_whole(shape, form, rules, seed) for shape in ALL_SHAPES for seed in range(SEEDS)]
    return 100 * sum(caught) / len(caught)


def _report_matches(name: str, paths: list[Path]) -> None:
    """Count every match as a false one, although some are passwords that were made up for a test or an example."""
    texts = [path.read_text(encoding="utf-8", errors="replace") for path in paths]
    first, todays = (sum(rules(text).count("[redacted:") for text in texts) for rules in (redact_key, redact))
    report(f"matches in {name}, {sum(map(len, texts)) / 1e6:.1f} MB", todays, at_most=first)
