"""A project is the repository, whichever worktree or subfolder the work was in."""

import shutil
import subprocess

import pytest

from memcastle.config.workspaces import find_workspace

SOURCE = """
def acquire(self, run):
    yield Raw(run.request.options.get("id", "one"), "some text", {"folder": run.request.options["folder"]})
def normalize(self, raw):
    from memcastle_sdk import Activity, Workspace
    activity = Activity(edited=["a.py", "/etc/hosts"])
    where = {"workspace": Workspace(**raw.metadata), "metadata": {"cwd": raw.metadata["folder"]}}
    return Document(raw.body, kind="transcript", project="guess", room="guess", activity=activity, **where)
"""
MANIFEST = """
[permissions.filesystem]
read = ["locator"]
[options]
folder.description = "Where the work was"
id.description = "The document's id"
"""


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *map(str, words)], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def kiln(home):
    folder = home.write({"core/pkg/a.py": "x = 1"}, "code/kiln")
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    git(folder, "worktree", "add", home.path / "hotfix")
    return folder


@pytest.mark.parametrize(
    "top",
    [
        "/home/ann/code/kiln/.claude/worktrees/fix",
        "/home/ann/.codex/worktrees/9f3c/kiln",
        "/Users/ann/.cursor/worktrees/kiln/abc",
        "/home/ann/code/kiln/.worktrees/shelves",
        "/home/ann/code/kiln.worktrees/shelves",
        "/Users/ann/conductor/workspaces/kiln/oslo",
        "C:\\Users\\ann\\.codex\\worktrees\\9f3c\\kiln",
    ],
)
def test_a_worktree_that_is_gone_is_known_by_its_layout(home, top):
    workspace = find_workspace(f"{top}/web", None, home.path)
    assert (workspace.project, workspace.relative(f"{top}/src/a.py")) == ("kiln", "src/a.py")
    assert workspace.relative("b.py") == "web/b.py"


@pytest.mark.parametrize("url", ["https://git.example/ann/kiln.git/", "git@git.example:ann/kiln.git", "ann/kiln"])
def test_the_repository_that_a_transcript_names_decides(home, url):
    assert find_workspace("/gone/kiln-hotfix", url, home.path).project == "kiln"
    assert find_workspace("/gone/kiln/web", url, home.path).relative("a.py") == "web/a.py"


@pytest.mark.parametrize("folder", ["/home/ann", "/Users/ann/", "C:\\Users\\ann", "/home/ann/.tool/worktrees/x", "/"])
def test_no_project_is_named_for_a_home(home, folder):
    assert find_workspace(folder, None, home.path).project is None


def test_nothing_in_the_users_own_home_is_in_a_project_of_that_name(home):
    git(home.path, "init")
    home.mine(home.write({"loose.txt": "A loose file."}, ".") / "loose.txt")
    home.json("note", "A note.")
    assert [drawer["project"] for drawer in home.drawers()] == [None, None]
    assert find_workspace(str(home.path), None, home.path).project is None


def test_files_notes_and_transcripts_of_a_worktree_are_in_one_project(home, kiln):
    subfolder = home.path / "hotfix/core/pkg"
    home.add_source(SOURCE, MANIFEST)
    home.mine(subfolder)
    home.mine("tested", kiln, {"folder": str(subfolder)})
    assert home.castle.note("A note.", folder=subfolder).drawer.wing_name == "kiln"
    assert [drawer["project"] for drawer in home.drawers()] == ["kiln"] * 3
    document = next(line for line in home.castle.export() if line.get("id") == "one")
    assert document["activity"] == [["edited", "core/pkg/a.py"], ["edited", "/etc/hosts"]]

    shutil.rmtree(home.path / "hotfix")
    assert home.mine("tested", kiln, {"folder": str(subfolder), "id": "later"}, full=True)["documents"] == 1
    exchanges = [drawer for drawer in home.drawers() if drawer["content"] == "some text"]
    assert [(drawer["project"], drawer["room_name"]) for drawer in exchanges] == [("kiln", "kiln")] * 2


@pytest.mark.parametrize("step", ["mine", "forget"])
def test_notes_that_are_in_a_project_named_for_their_worktree_count_as_the_repositorys(home, kiln, step):
    home.mine(kiln)
    home.castle.drawers.note("w", "notes", "A note.", uri=str(home.path / "hotfix/core"), project="hotfix")
    home.castle.drawers.note("w", "notes", "Labelled by hand.", uri=str(kiln), project="loom")
    if step == "mine":
        home.set(chunk_chars=999)
        home.mine(kiln)
        assert sorted(drawer["project"] for drawer in home.drawers()) == ["kiln", "kiln", "loom"]
    else:
        home.castle.forgetting.forget("kiln", project=True)
        assert home.texts() == ["Labelled by hand."]


def test_a_folder_that_only_looks_like_a_worktree_is_its_own_project(home):
    assert find_workspace("/gone/git-worktrees/kiln", None, home.path).project == "kiln"
    assert find_workspace(str(home.write({}, "old-worktrees/kiln")), None, home.path).project == "kiln"


def test_a_clone_keeps_its_folders_name_unless_the_transcript_names_another_repository(home, kiln):
    git(kiln, "remote", "add", "origin", "https://git.example/ann/Oven.git")
    folder = str(home.path / "hotfix/core")
    assert find_workspace(folder, "git@git.example:ann/oven.git", home.path).project == "kiln"
    assert find_workspace(folder, "git@git.example:ann/loom.git", home.path).project == "loom"
    home.write({".config/memcastle.toml": '[project]\nname = "pottery"'}, "code/kiln")
    assert find_workspace(folder, "git@git.example:ann/loom.git", home.path).project == "pottery"


def test_a_worktree_of_a_bare_repository_is_named_for_that(home, kiln):
    git(home.path, "clone", "--bare", kiln, "loom.git")
    git(home.path / "loom.git", "worktree", "add", home.path / "main")
    assert find_workspace(str(home.path / "main"), None, home.path).project == "loom"


def test_a_folder_on_another_computer_is_not_looked_for_here(home, kiln):
    assert find_workspace(str(kiln / "core"), None, None).project == "core"
