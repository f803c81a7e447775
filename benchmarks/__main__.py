"""`python -m benchmarks [NAME]... [LOCOMO_FILE] [NPM_FOLDER]...`"""

import importlib
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # The simulators live with the tests.

from benchmarks.harness import Bench

NAMES = """history first_mine growth unchanged_tree latency peer locomo hybrid daemon idle postgres github git install
    authoring weight agreement questions recall reading web transcripts forget prune extraction graph_quality redaction
    scaling importing waiting live_database documents encodings faults contention endurance""".split()

files = [Path(word).resolve() for word in sys.argv[1:] if Path(word).is_file()]
folders = [Path(word).resolve() for word in sys.argv[1:] if word not in NAMES and Path(word).is_dir()]
chosen = [word for word in sys.argv[1:] if Path(word).resolve() not in files + folders] or NAMES
if unknown := set(chosen) - set(NAMES):
    sys.exit(f"no benchmark, file or folder is called {unknown.pop()}; there are: {', '.join(NAMES)}")
with tempfile.TemporaryDirectory(prefix="memcastle-bench-") as scratch:
    bench = Bench(Path(scratch).resolve(), next(iter(files), None), folders)
    for name in chosen:
        print(f"\n{name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").run(bench)
