"""Mining under `ulimit -v`."""

import resource
import subprocess
import sys

import pytest

from memcastle.model.limits import GIB
from support.wat import code_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")


def limited_to(gib):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (gib * GIB, gib * GIB))


INSTANTIATES = """
import sys, pathlib, wasmtime, wasmtime.component
from memcastle.sandbox.child.compile_cache import load_component
from memcastle.sandbox.grants import Code

path, digest = pathlib.Path(sys.argv[1]), sys.argv[2]
engine, component = load_component(Code(path, digest), path.parent / "cache", print)
wasmtime.component.Linker(engine).instantiate(wasmtime.Store(engine), component)
"""


def test_code_is_compiled_once_for_use_under_a_limit_and_once_for_use_without(tmp_path):
    code = code_of(tmp_path, "(component (core module $m (memory 1)) (core instance (instantiate $m)))")
    command = [sys.executable, "-c", INSTANTIATES, code.component, code.sha256]
    limits = [None, limited_to(2), limited_to(8), None]
    said = [subprocess.check_output(command, preexec_fn=limit, text=True) for limit in limits]
    assert ["Compiling" in text for text in said] == [True, True, False, False]


# These compile the sandbox's Python a second time.
@pytest.mark.slow
@pytest.mark.parametrize("gib", [2, 4, 8])
def test_a_folder_is_mined(home, gib):
    folder = home.write({"a.txt": "text"})
    assert home.json("mine", folder, preexec_fn=limited_to(gib))["result"]["created"] == 1


@pytest.mark.slow
def test_a_source_gets_its_usual_memory_and_the_limit_is_named_when_it_is_in_the_way(home):
    grab = "def acquire(self, run):\n    held = [bytearray(1 << 20) for _ in range({})]\n    yield Raw('one', 'text')"
    home.add_source(grab.format(200))
    assert home.json("mine", "tested", preexec_fn=limited_to(2))["result"]["created"] == 1
    home.add_source(grab.format(3_000))
    assert "source_memory_mib" in home.error("mine", "tested", preexec_fn=limited_to(2))["help"]
    home.set(source_memory_mib=4_096)
    error = home.error("mine", "tested", preexec_fn=limited_to(2))
    assert error["code"] == "source::no_memory"
    assert "`ulimit -v` allows only 2,048 MiB" in error["error"]
