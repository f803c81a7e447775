import pytest

from memcastle.model.contract import Request
from memcastle.sandbox.child.compile_cache import load_component
from memcastle.sandbox.grants import Budget, Grants
from memcastle.sandbox.runner import Sandbox
from support.home import Listener, fails
from support.wat import code_of


def compiles(code, cache):
    said = []
    load_component(code, cache, said.append)
    return any("Compiling" in line for line in said)


def test_a_component_is_compiled_once_into_a_private_folder(tmp_path):
    code, cache = code_of(tmp_path, "(component)"), tmp_path / "cache"
    assert [compiles(code, cache), compiles(code, cache)] == [True, False]
    assert [path.stat().st_mode & 0o077 for path in (cache, *cache.iterdir())] == [0, 0, 0]


def test_a_damaged_entry_is_compiled_again(tmp_path):
    code, cache = code_of(tmp_path, "(component)"), tmp_path / "cache"
    compiles(code, cache)
    next(cache.glob("*.cwasm")).write_bytes(b"damaged")
    assert [compiles(code, cache), compiles(code, cache)] == [True, False]


def test_a_folder_that_others_can_write_is_not_trusted(tmp_path):
    code, cache = code_of(tmp_path, "(component)"), tmp_path / "cache"
    compiles(code, cache)
    cache.chmod(0o777)
    assert compiles(code, cache)


def test_code_that_differs_from_its_digest_is_not_compiled(tmp_path):
    code = code_of(tmp_path, "(component)")
    code_of(tmp_path, "(component (core module))")
    with fails("source::integrity"):
        compiles(code, tmp_path / "cache")


@pytest.mark.parametrize(
    ("wat", "code"),
    [
        ("(module)", "source::not_a_component"),
        ("(component)", "source::incompatible"),
        ('(component (import "other:thing/host" (instance (export "f" (func)))))', "source::incompatible"),
    ],
)
def test_code_that_does_not_fit_the_contract_is_refused(tmp_path, wat, code):
    sandbox = Sandbox("odd", code_of(tmp_path, wat), Grants(), Budget(64, 60, 1), tmp_path / "cache", Listener())
    with sandbox, fails(code):
        sandbox.identify(Request(None, [], {}, "machine", None))
