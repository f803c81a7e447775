import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from memcastle.authoring import publish
from memcastle.config.load import load_config
from memcastle_conformance import check_source
from support import apis
from support.home import fails
from support.recordings import ROOT, record_posts
from support.registry import agree

PROJECTS = sorted(
    path.parent for folder in ("sources", "examples") for path in ROOT.glob(f"{folder}/*/memcastle-source.toml")
)


def assert_conforms(home, folder, **flags):
    report = check_source(folder, config=load_config(environ=home.environ), **flags)
    assert [each for each in report.by_check().values() if each.status != "passed" and each.applies] == []
    assert report.warnings == []


def run(home, *words):
    status, out, said = home.run(*words)
    assert status == 0, out + said
    return out


def project_case(folder):
    is_slow = folder.name == "documents"  # Each fresh instance compiles its libraries.
    return pytest.param(folder, id=folder.name, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize("folder", [project_case(folder) for folder in PROJECTS])
def test_every_bundled_source_and_example_passes_all_that_applies(home, folder):
    assert_conforms(home, folder)


@pytest.mark.parametrize("template", ["python", "python-http", "cli"])
def test_a_template_is_short_and_passes_as_generated(home, template):
    run(home, "source", "init", "fresh", "--template", template)
    assert_conforms(home, home.path / "fresh")
    lines = (home.path / "fresh/source.py").read_text().split("\n")
    assert len([line for line in lines if line.strip()]) < 40
    assert home.error("source", "init", "fresh")["code"] == "source::folder_exists"


def test_from_an_idea_to_a_mined_source(home):
    notes = home.write({"a.txt": "a first note"}, "notes")
    run(home, "source", "init", "my-notes")
    assert "PASS basic" in run(home, "source", "test", "my-notes")
    shown = run(home, "source", "run", "my-notes", notes)
    assert "│ a first note" in shown
    assert "files read ~/notes/a.txt" in shown
    assert not home.palace.exists()
    run(home, "source", "install", "./my-notes", "--enable", "--yes")
    assert home.json("mine", "my-notes", notes)["result"]["created"] == 1


@pytest.mark.slow
def test_a_failure_shows_the_difference_in_every_format_and_under_pytest(home):
    run(home, "source", "init", "mine")
    source = home.path / "mine/source.py"
    source.write_text(source.read_text().replace("raw.body,", "raw.body.upper(),"))
    status, text, _ = home.run("source", "test", "mine")
    assert status == 1
    assert '+   "PLANT THE TOMATOES' in text
    assert json.loads(home.run("source", "test", "mine", "--json")[1])["checks"]["documents"] == "failed"
    junit = ElementTree.fromstring(home.run("source", "test", "mine", "--format", "junit")[1])
    assert [each.get("name") for each in junit.iterfind(".//testcase[failure]")] == ["documents", "steps"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    by_pytest = subprocess.run(command, cwd=source.parent, env=home.environ, capture_output=True, text=True)
    assert "2 failed, 12 passed, 5 skipped" in by_pytest.stdout
    run(home, "source", "test", "mine", "--update")


def test_an_exception_shows_the_authors_file_and_line(home):
    run(home, "source", "init", "mine")
    source = home.path / "mine/source.py"
    source.write_text(source.read_text().replace('["project"]', '["absent"]'))
    line = next(number for number, text in enumerate(source.read_text().split("\n"), 1) if "absent" in text)
    for words in (["test", "mine"], ["run", "mine", "mine/fixtures/basic/notes"]):
        assert f"at source.py:{line} in normalize" in home.run("source", *words)[1]


def test_upstreams_case_format_is_read_and_a_wrong_one_is_named(home):
    run(home, "source", "init", "mine")
    expected = {"external_id": "a.txt", "kind": "file", "tags": [], "segments": ["text"]}
    case = {
        "name": "old",
        "description": "",
        "locator": "in",
        "limit": 1,
        "skipped": ["empty"],
        "documents": [expected],
    }
    folder = home.write(
        {"case.json": json.dumps(case).encode("utf-8-sig"), "in/a.txt": "text", "in/empty": ""}, "mine/fixtures/old"
    )
    assert_conforms(home, home.path / "mine")
    for wrong, said in [
        (case | {"limt": 1}, "limt: is not a known key"),
        (case | {"locator": "../basic"}, "not in the case's folder"),
    ]:
        (folder / "case.json").write_text(json.dumps(wrong))
        with fails("source::case_invalid", said):
            assert_conforms(home, home.path / "mine")


@pytest.mark.parametrize(("name", "locator"), [("tracker", "ops"), ("forum", None)])
def test_an_example_is_recorded_replayed_offline_signed_installed_and_mined(home, publisher, serve, name, locator):
    folder = shutil.copytree(
        ROOT / "examples" / name, home.path / name, ignore=shutil.ignore_patterns("recording.json")
    )
    assert record_posts(folder, home.environ).passed
    recording = (folder / "fixtures/basic/recording.json").read_text()
    assert not [leak for leak in ("secret-", "127.0.0.1", "bWVAZXhh") if leak in recording]
    assert_conforms(home, folder)

    publish.update_index(
        publisher.site, [folder / publish.package(folder, None).archive], key_files=[publisher.key_file]
    )
    castle = home.castle
    castle.registries.add(str(publisher.site), [publisher.key])
    assert castle.packages.install(name, consent=agree, enable=True).source.signed_by == publisher.key_id
    castle.auth.with_token(name, apis.SECRET, account="work", endpoint=serve(apis.Posts()).url)
    assert home.mine(name, locator, {"account": "work"})["created"] == 3


def test_the_tutorial_can_be_followed_and_ends_in_the_example(home):
    tutorial = (ROOT / "docs/writing-sources.md").read_text(encoding="utf-8")
    environ = home.environ | {"PATH": f"{Path(sys.executable).parent}:{home.environ['PATH']}"}
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", tutorial, re.DOTALL):
        if language == "python":
            assert block == (ROOT / "examples/journal/source.py").read_text(encoding="utf-8")
            home.write({"source.py": block}, "journal")
        else:
            shown = subprocess.check_output(["sh", "-ec", block], cwd=home.path, env=environ, text=True)
    assert "Planted tomatoes" in shown
    assert_conforms(home, home.path / "journal")


def cached_project(home, template):
    """Generated afresh, over what an earlier run built, so that an unchanged one is not built again."""
    run(home, "source", "init", "built", "--template", template)
    return shutil.copytree(home.path / "built", ROOT / ".builds" / template, dirs_exist_ok=True)


def assert_mines(home, archive):
    home.castle.packages.install(archive, consent=agree, enable=True)
    notes = home.write({"a.txt": "héllo", "sub/b.txt": "gone soon"})
    assert home.mine("built", notes)["created"] == 2
    (notes / "sub/b.txt").unlink()
    home.mine("built", notes)
    assert home.texts() == ["héllo"]


@pytest.mark.builds
def test_a_python_source_passes_as_a_built_component_too(home):
    folder = cached_project(home, "python")
    assert "Built" in run(home, "source", "build", folder)
    assert home.run("source", "build", folder)[2] == ""
    assert_conforms(home, folder, component=True)
    packaged = publish.package(folder, home.path, component=True)
    assert "source.py" not in packaged.files
    assert_mines(home, packaged.archive)


@pytest.mark.builds
def test_a_typescript_component_passes_and_mines(home):
    folder = cached_project(home, "typescript")
    assert_conforms(home, folder)
    assert_mines(home, publish.package(folder, home.path).archive)
