"""`python -m benchmarks [NAME]... [LOCOMO_FILE] [NPM_FOLDER]...`"""

import importlib
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # The simulators live with the tests.

from benchmarks.harness import Bench

NAMES = """history first_mine growth unchanged_tree latency peer locomo hybrid daemon idle postgres github git install
    authoring weight agreement questions recall reading web transcripts forget prune extraction graph_quality redaction
    scaling importing waiting live_database documents encodings faults contention endurance""".split()


def run_one(bench: Bench, name: str) -> bool:
    """Run a benchmark, and return whether it ran to its end. One that fails must not cost the hours after it."""
    print(f"\n{name}", flush=True)
    began = time.perf_counter()
    try:
        importlib.import_module(f"benchmarks.{name}").run(bench)
    except Exception:
        traceback.print_exc()
        return False
    print(f"  ({name} took {time.perf_counter() - began:.0f} s)", flush=True)
    return True


files = [Path(word).resolve() for word in sys.argv[1:] if Path(word).is_file()]
folders = [Path(word).resolve() for word in sys.argv[1:] if word not in NAMES and Path(word).is_dir()]
chosen = [word for word in sys.argv[1:] if Path(word).resolve() not in files + folders] or NAMES
if unknown := set(chosen) - set(NAMES):
    sys.exit(f"no benchmark, file or folder is called {unknown.pop()}; there are: {', '.join(NAMES)}")
with tempfile.TemporaryDirectory(prefix="memcastle-bench-") as scratch:
    bench = Bench(Path(scratch).resolve(), next(iter(files), None), folders)
    failed = [name for name in chosen if not run_one(bench, name)]
if failed:
    sys.exit(f"these benchmarks failed: {', '.join(failed)}")
