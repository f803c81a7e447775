"""memcastle in an environment from which a module is really missing, or in which one is broken."""

import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

from support import platforms


@pytest.fixture
def without(home, tmp_path):
    """Runs commands in a virtual environment that links to all of this one's packages but some: `without(*names)`."""

    def make(*names):
        folder = tmp_path / "venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        (packages,) = folder.glob("lib/python*/site-packages")
        for path in Path(sysconfig.get_path("purelib")).iterdir():
            if path.name not in names:
                (packages / path.name).symlink_to(path)
        home.program = [str(folder / "bin/python"), "-m", "memcastle"]
        home.may_fork = False
        return packages

    return make


def assert_says_to_reinstall(error, module):
    assert error["code"] == "install::broken"
    assert module in error["error"]
    assert "Reinstall" in error["help"]
    assert "again" not in error["help"]


def test_without_onnxruntime_only_the_local_model_is_missing(home, without):
    home.castle.note("the valve leaks", wing="w")
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    home.environ["HF_HUB_OFFLINE"] = "1"
    without("onnxruntime")
    error = home.error("embed")
    assert error["code"] == "embed::runtime_missing"
    assert "pip install onnxruntime" in error["help"]
    status, hits, notice = home.run("search", "valve")
    assert (status, "the valve leaks" in hits, notice) == (0, True, "")
    findings = home.run("doctor")[1]
    assert "is optional, and would need `pip install onnxruntime`" in findings
    home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"] = "local"
    assert "the local model needs onnxruntime" in home.run("doctor")[1]


def test_without_onnxruntime_the_daemon_says_so_once_and_queues_nothing(home, without):
    home.castle.note("the valve leaks", wing="w")
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    home.environ["HF_HUB_OFFLINE"] = "1"
    without("onnxruntime")
    log = home.path / "log"
    with log.open("w") as file, home.start("serve", "--port", "0", stdout=file, stderr=file) as daemon:
        deadline = time.monotonic() + 60
        while "embed" not in log.read_text() and daemon.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        daemon.terminate()
    assert log.read_text().count("needs onnxruntime") == 1
    assert not home.castle.jobs.list()


def test_without_its_speed_up_redaction_still_works(home, without):
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vX7zA9cE1gI3kM5"
    without("ahocorasick_rs")
    home.json("mine", home.write({"a.txt": "Long enough for the automaton. " * 400 + f"the key is {token}"}))
    assert token not in "".join(home.texts())
    assert "pip install ahocorasick-rs" in home.run("doctor")[1]


@pytest.mark.parametrize("module", ["apsw", "wasmtime", "chardet"])
def test_a_missing_module_is_named_in_the_command_and_in_the_sandbox(home, without, module):
    without(module)
    assert_says_to_reinstall(home.error("mine", home.write({"a.txt": "un café".encode("cp1252")})), module)


def test_without_typer_a_command_that_needs_it_says_so(home, without):
    without("typer")
    assert_says_to_reinstall(home.error("status"), "typer")


@pytest.mark.parametrize("code", ["def (", "raise OSError('its library is cut short')"])
def test_a_broken_module_is_named(home, without, code):
    (without("apsw") / "apsw.py").write_text(code)
    assert_says_to_reinstall(home.error("status"), "apsw")


@pytest.mark.parametrize(("module", "model"), [("tokenizers", "~/model"), ("huggingface_hub", "some/model")])
def test_a_missing_module_is_named_in_the_children_that_fetch_and_run_the_model(home, without, module, model):
    home.castle.note("the valve leaks", wing="w")
    home.write({"model.onnx": "", "tokenizer.json": ""}, "model")
    home.environ |= {"MEMCASTLE_EMBEDDINGS_PROVIDER": "local", "MEMCASTLE_EMBEDDINGS_MODEL": model}
    home.environ["HF_HUB_OFFLINE"] = "1"
    without(module)
    assert_says_to_reinstall(home.error("embed"), module)


@pytest.mark.parametrize(
    ("platform", "python", "has_model"),
    [
        (platforms.Platform("x86_64"), "3.14", True),
        (platforms.Platform("x86_64"), "3.15", False),
        (platforms.Platform("x86_64", "13.0", "22.6.0"), "3.13", True),
        (platforms.Platform("x86_64", "14.0", "23.6.0"), "3.14", False),
        (platforms.Platform("arm64", "13.0", "22.6.0"), "3.14", False),
        (platforms.Platform("arm64", "14.0", "23.6.0"), "3.14", True),
    ],
)
def test_onnxruntime_is_asked_for_only_where_it_has_a_wheel(platform, python, has_model):
    wanted = platforms.requirements(platform, python)
    assert any(line.startswith("onnxruntime") for line in wanted) == has_model
