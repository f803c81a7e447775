"""Beside MemPalace 3.11.0 with its defaults, on the same files and the same model.

It is installed into an environment of its own, which MEMCASTLE_BENCH_PEER may name to use it again.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, Measured, compare, report, report_median
from memcastle.embedding.embedder import DEFAULT_MODEL

FIRST_ROUNDS = 3
ROUNDS = 7
QUERY = "how are command line arguments parsed"
MODEL_FILES = """onnx/model.onnx vocab.txt config.json tokenizer.json tokenizer_config.json
    special_tokens_map.json"""


def run(bench: Bench) -> None:
    peer = _install(bench)
    warm = bench.new_home()
    bench.memcastle(warm, "note", "fetches the model")
    bench.memcastle(warm, "embed")

    our_runs, their_runs = [], []
    for _ in range(FIRST_ROUNDS):
        ours, theirs = bench.new_home(), _home_with_model(bench)
        files = write_corpus(Path(ours["HOME"], "project"), 25, 0.378)
        copy = shutil.copytree(files, Path(theirs["HOME"], "project"))
        bench.command(theirs, peer, "init", copy, "--yes", "--no-llm")
        their_runs.append(bench.command(theirs, peer, "mine", copy))
        our_runs.append(_in_turn(bench.memcastle(ours, "mine", files), bench.memcastle(ours, "embed")))
    compare("mine and embed / MemPalace's", our_runs, their_runs, at_most=0.2)
    _report_costs("MemPalace", their_runs, _megabytes(theirs, ".config"))
    _report_costs("memcastle", our_runs, _megabytes(ours, ".local"))

    for label, our_words, their_words, target in (
        ("unchanged folder", ("mine", files), ("mine", copy), 0.4),
        ("lexical search", ("search", QUERY, "--ranking", "lexical"), ("search", QUERY), 0.2),
        ("hybrid search", ("search", QUERY), ("search", QUERY), None),
    ):
        our_runs, their_runs = [], []
        for _ in range(ROUNDS):
            our_runs.append(bench.memcastle(ours, *our_words))
            their_runs.append(bench.command(theirs, peer, *their_words))
        compare(f"{label} / MemPalace's", our_runs, their_runs, at_most=target)


def _in_turn(first: Measured, second: Measured) -> Measured:
    """Return what two commands cost, one after the other."""
    peak_mb = max(first.peak_mb, second.peak_mb)
    return Measured(first.seconds + second.seconds, first.cpu_seconds + second.cpu_seconds, peak_mb, output="")


def _report_costs(name: str, runs: list[Measured], disk_mb: float) -> None:
    report_median(f"{name}: CPU time", [run.cpu_seconds for run in runs], "s")
    report(f"{name}: largest process", max(run.peak_mb for run in runs), "MB")
    report(f"{name}: on disk", disk_mb, "MB")


def _install(bench: Bench) -> Path:
    folder = Path(os.environ.get("MEMCASTLE_BENCH_PEER") or bench.scratch / "peer")
    if not (folder / "bin/mempalace").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "mempalace==3.11.0", "tokenizers<1"], check=True)
    return folder / "bin/mempalace"


def _home_with_model(bench: Bench) -> dict[str, str]:
    home = bench.new_home(ORT_DISABLE_TELEMETRY="1")
    (folder := Path(home["HOME"], ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx")).mkdir(parents=True)
    for name in MODEL_FILES.split():
        shutil.copy(hf_hub_download(DEFAULT_MODEL, name, local_dir=bench.scratch / "model"), folder)
    return home


def _megabytes(home: dict[str, str], folder: str) -> float:
    return sum(path.stat().st_size for path in Path(home["HOME"], folder).rglob("*") if path.is_file()) / 1e6
