"""Beside MemPalace 3.11.0 with its defaults, on the same files and the same model.

It is installed into an environment of its own, which MEMCASTLE_BENCH_PEER may name to use it again.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

from huggingface_hub import hf_hub_download

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, report
from memcastle.embedding.embedder import DEFAULT_MODEL

ROUNDS = 7
QUERY = "how are command line arguments parsed"
MODEL_FILES = """onnx/model.onnx vocab.txt config.json tokenizer.json tokenizer_config.json
    special_tokens_map.json"""


def run(bench: Bench) -> None:
    ours, theirs, peer = bench.new_home(), _home_with_model(bench), _install(bench)
    files = write_corpus(Path(ours["HOME"], "project"), 25, 0.378)
    copy = shutil.copytree(files, Path(theirs["HOME"], "project"))
    bench.memcastle(warm := bench.new_home(), "note", "fetches the model")
    bench.memcastle(warm, "embed")
    bench.command(theirs, peer, "init", copy, "--yes", "--no-llm")

    first = bench.command(theirs, peer, "mine", copy)
    both = [bench.memcastle(ours, "mine", files), bench.memcastle(ours, "embed")]
    seconds, cpu = sum(each.seconds for each in both), sum(each.cpu_seconds for each in both)
    for name, values in {
        "MemPalace": (first.seconds, first.cpu_seconds, first.peak_mb, _megabytes(theirs, ".config")),
        "memcastle": (seconds, cpu, max(each.peak_mb for each in both), _megabytes(ours, ".local")),
    }.items():
        labels = ("mine and embed", "its CPU time", "largest process", "on disk")
        for label, value, unit in zip(labels, values, ("s", "s", "MB", "MB"), strict=True):
            report(f"{name}: {label}", value, unit)
    report("speed / MemPalace's", first.seconds / seconds, "×", at_least=5)

    for label, our_words, their_words, target in (
        ("unchanged folder", ("mine", files), ("mine", copy), 0.4),
        ("lexical search", ("search", QUERY, "--ranking", "lexical"), ("search", QUERY), 0.2),
        ("hybrid search", ("search", QUERY), ("search", QUERY), None),
    ):
        rounds = [
            (bench.memcastle(ours, *our_words).seconds, bench.command(theirs, peer, *their_words).seconds)
            for _ in range(ROUNDS)
        ]
        our_time, their_time = map(median, zip(*rounds, strict=True))
        report(f"MemPalace: {label}", their_time, "s")
        report(f"{label} / MemPalace's", our_time / their_time, "×", at_most=target)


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
