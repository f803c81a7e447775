import importlib
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # The simulators live with the tests.

from benchmarks.harness import Bench

NAMES = ["first_mine", "github", "install", "authoring", "transcripts", "daemon"]

chosen = sys.argv[1:] or NAMES
if unknown := set(chosen) - set(NAMES):
    sys.exit(f"no benchmark is called {unknown.pop()}; there are: {', '.join(NAMES)}")
with tempfile.TemporaryDirectory(prefix="memcastle-bench-") as scratch:
    bench = Bench(Path(scratch).resolve())
    for name in chosen:
        print(f"\n{name}")
        importlib.import_module(f"benchmarks.{name}").run(bench)
