"""Build the runtime component, or a component that holds one source.

This file runs on its own, without the package installed: the wheel's build hook loads it by path.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUNTIME = HERE / "runtime.wasm"
STAMP = HERE / "runtime.wasm.json"

_SDK = HERE.parent
# A wheel has its own copy; a checkout has the original.
CONTRACT = HERE / "contract" if (HERE / "contract").is_dir() else _SDK.parents[2] / "wit" / "1.1.0"
_APP = "from memcastle_sdk._runtime.exports import Loader, Miner, install\n"
_TOOL = "import sys, componentize_py; sys.argv[0] = 'componentize-py'; componentize_py.script()"


def ensure_runtime() -> None:
    """Build `runtime.wasm`, unless it was built from the same inputs already."""
    inputs = digest_of_inputs()
    if RUNTIME.exists() and STAMP.exists() and json.loads(STAMP.read_text())["inputs"] == inputs:
        return
    print("Building the Python runtime component (about 15 s)", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        built = _componentize(Path(scratch), _APP, "runtime")
        digest = hashlib.sha256(built.read_bytes()).hexdigest()
        STAMP.unlink(missing_ok=True)
        shutil.move(built, RUNTIME)
    STAMP.write_text(json.dumps({"inputs": inputs, "sha256": digest}))


def build_source(files: dict[str, str]) -> bytes:
    """Return a component that holds the runtime and the source in these files, given as text by path.

    On failure it raises `subprocess.CalledProcessError`, after componentize-py has printed the cause.
    """
    with tempfile.TemporaryDirectory() as scratch:
        app = f"{_APP}install({files!r}, building=True)\n"
        return _componentize(Path(scratch), app, "memcastle:mining/source@1.1.0").read_bytes()


def digest_of_inputs() -> str:
    """Hash all that goes into the runtime: the SDK, the contract, and the versions of componentize-py and PyYAML."""
    digest = hashlib.sha256(f"{version('componentize-py')} {version('pyyaml')}".encode())
    for path in sorted([*_SDK.rglob("*.py"), *_SDK.rglob("*.wit"), *CONTRACT.glob("*.wit")]):
        digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def _componentize(scratch: Path, app: str, world: str) -> Path:
    """Run componentize-py in `scratch`, with `app` as the main module's code, and return the component's path."""
    leftovers = shutil.ignore_patterns("__pycache__", "*.wasm*", "*.so", "contract")
    shutil.copytree(_SDK, scratch / "code" / _SDK.name, ignore=leftovers)
    yaml = find_spec("yaml")
    assert yaml and yaml.origin
    shutil.copytree(Path(yaml.origin).parent, scratch / "code" / "yaml", ignore=leftovers)
    (scratch / "code" / "app.py").write_text(app, encoding="utf-8")
    shutil.copytree(HERE / "wit", scratch / "wit")
    shutil.copytree(CONTRACT, scratch / "wit" / "deps" / "mining")
    # The tool adds the active environment's packages to the guest's path: give it an empty one.
    (scratch / "empty" / "lib" / "site-packages").mkdir(parents=True)
    environment = {**os.environ, "VIRTUAL_ENV": str(scratch / "empty"), "RUST_BACKTRACE": "0"}
    arguments = ["-q", "-d", "wit", "-w", world, "componentize", "app", "-p", "code", "-o", "out"]
    subprocess.run([sys.executable, "-c", _TOOL, *arguments], cwd=scratch, env=environment, check=True)
    return scratch / "out"


if __name__ == "__main__":
    ensure_runtime()
