"""What reads a folder skips secrets, as `directory` does."""

import json
import re
import shutil

import pytest

from memcastle_sdk import folders
from support.home import skips
from support.recordings import ROOT

SECRETS = [".env", "app/.ENV.local", "id_rsa", "tls.pem", "auth.json", ".git/config", ".aws/credentials"]
HARMLESS = [".env.example", "id_rsa.pub", "notes.txt"]


def mined_by(home, project):
    folder = home.write({name: name for name in SECRETS + HARMLESS}, "input")
    return sorted(
        document["chunks"][0] for document in home.json("source", "run", project, folder, "--json")["documents"]
    )


def test_the_python_template_skips_what_directory_skips(home):
    home.run("source", "init", "fresh")
    assert mined_by(home, "fresh") == mined_by(home, "directory") == HARMLESS


@pytest.mark.builds
def test_the_typescript_template_skips_it_too(home):
    home.run("source", "init", "built", "--template", "typescript")
    # Over what an earlier run built, so that an unchanged project is not built again.
    project = shutil.copytree(home.path / "built", ROOT / ".builds/typescript", dirs_exist_ok=True)
    assert mined_by(home, project) == HARMLESS


def test_the_typescript_template_has_the_sdks_lists():
    text = (ROOT / "sources/templates/typescript/src/skipping.ts").read_text()
    lists = {name: json.loads(items) for name, items in re.findall(r"const (\w+) = (\[.*?\n\]);", text, re.DOTALL)}
    assert lists == {"NOT_WORTH_MINING": [*folders.NOT_WORTH_MINING], "SECRET_NAMES": [*folders.SECRET_NAMES]}


@pytest.mark.parametrize(("more", "skipped"), [("", {"secrets file": 1}), (", skip_secrets=False", {})])
def test_sync_skips_secrets_unless_it_is_told_not_to(home, more, skipped):
    methods = f"""
        def acquire(self, run):
            return folders.sync(run, run.request.locator{more})
        def normalize(self, raw):
            return Document(raw.body)
    """
    home.add_source(methods, '[permissions.filesystem]\nread = ["locator"]\n')
    result = home.mine("tested", home.write({"talk.key": "slides", "a.txt": "text"}))
    assert (skips(result), result["documents"]) == (skipped, 2 - len(skipped))
