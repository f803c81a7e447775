"""The `git` import on local repositories, compared with git itself."""

import base64
import os
import random
import shutil
import zlib

import pytest

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.sandbox.git.local import without_secrets
from support.git import DAY, Repo, reftable, with_two_commits
from support.git_reader import Reader, refusal


@pytest.fixture
def top(tmp_path):
    return tmp_path.resolve()


@pytest.fixture
def repo(top):
    return with_two_commits(top / "rocket")


@pytest.fixture
def private(top):
    made = Repo(top / "private")
    made.commit("Private", {"secret.txt": "secret"})
    return made


def random_history(repo, rng, number):
    """Import commits that branch and merge, and turn files into folders and back."""
    names = ["a", "a/b", "a/b/c.txt", "a.b", "a-b", "é語/x y", "d/e", "d/f", "d"]
    stream = []
    for mark in range(1, number + 1):
        stream += [f"commit refs/heads/b{mark}", f"mark :{mark}"]
        stream += [f"committer A <a@example.com> {repo.now + mark} +0000", "data 1", "m"]
        parents = rng.sample(range(1, mark), min(mark - 1, rng.choice([1, 1, 1, 2])))
        stream += [f"{word} :{parent}" for word, parent in zip(("from", "merge"), parents, strict=False)]
        for name in rng.sample(names, 3):
            text = "line\n" * 50 + str(rng.random())
            mode = rng.choice(["100644", "100755", "120000"])
            stream += [f"D {name}"] if rng.random() < 0.3 else [f"M {mode} inline {name}", f"data {len(text)}", text]
    repo.git("fast-import", "--quiet", stdin="\n".join(stream).encode() + b"\n")


@pytest.mark.parametrize(
    ("flags", "repack"),
    [
        ([], ["repack", "-adfq"]),
        (["--object-format=sha256"], ["-c", "repack.useDeltaBaseOffset=false", "repack", "-adfq"]),
        (["--bare"], ["pack-refs", "--all"]),
    ],
)
def test_histories_paths_trees_and_blobs_are_those_that_git_shows(top, monkeypatch, flags, repack):
    monkeypatch.setattr(limits, "LISTING_ENTRIES", 3)
    rng = random.Random(str(flags))
    repo = Repo(top / "random", *flags)
    random_history(repo, rng, 40)
    repo.git(*repack)
    reader = Reader(repo.path)
    refs = reader.describe()["refs"]
    assert refs == dict(map(str.split, repo.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()))

    log = repo.git("-c", "core.quotePath=false", "log", "--all", "--name-only", "--no-renames", "--format=@%H")
    expected = [[line for line in entry.splitlines() if line] for entry in log.split("@")[1:]]
    commits = reader.commits([row[0] for row in reader.listed(list(refs.values()))])
    assert [[commit["id"], *commit["paths"]] for commit in commits] == expected

    for _ in range(8):
        tip, other, *exclude = rng.sample(sorted(refs.values()), 4)
        listed = [row[0] for row in reader.listed([tip, other], exclude)]
        assert listed == repo.git("rev-list", tip, other, "--not", *exclude).split()
    files = repo.git("ls-tree", "-rz", refs["refs/heads/b40"]).split("\0")[:-1]
    tree = reader.tree(refs["refs/heads/b40"])
    assert [f"{id}\t{path}" for path, _, id in tree] == [line.split(" ", 2)[2] for line in files]
    assert reader.blobs(*(id for *_, id in tree)) == [repo.git("cat-file", "blob", id) for *_, id in tree]


def test_a_description_has_branches_peeled_tags_and_remotes_without_secrets(repo):
    head = repo.git("rev-parse", "HEAD")
    repo.git("tag", "-a", "-m", "Release", "v1")
    repo.git("update-ref", "refs/stash", head)
    repo.git("remote", "add", "origin", "https://user:hunter2@example.com/acme/rocket.git")
    assert Reader(repo.path).describe() == {
        "location": str(repo.path),
        "checkout": str(repo.path),
        "branch": "refs/heads/main",
        "refs": {"HEAD": head, "refs/heads/main": head, "refs/tags/v1": head},
        "remotes": {"origin": "https://example.com/acme/rocket.git"},
        "shallow": [],
        "problems": [],
    }


def test_later_reftables_override_earlier_ones_and_a_damaged_one_is_a_problem(repo):
    first, second = repo.git("rev-parse", "HEAD~1", "HEAD").split()
    old, new = bytes.fromhex(first), bytes.fromhex(second)
    head = (0, b"HEAD", 3, b"\x0frefs/heads/main")
    tables = {
        "1.ref": reftable(
            [head, (0, b"refs/heads/gone", 1, old), (11, b"main", 1, old)], [(0, b"refs/tags/v", 1, old)]
        ),
        "2.ref": reftable([(0, b"refs/heads/gone", 0, b""), (11, b"main", 1, new)]),
        "tables.list": b"1.ref\n2.ref\n",
    }
    folder = repo.path / ".git/reftable"
    folder.mkdir()
    for name, content in tables.items():
        (folder / name).write_bytes(content)
    repo.git("config", "extensions.refStorage", "reftable")
    assert Reader(repo.path).describe()["refs"] == {"HEAD": second, "refs/heads/main": second, "refs/tags/v": first}
    (folder / "2.ref").write_bytes(tables["2.ref"][:50])
    assert [item for item, _ in Reader(repo.path).describe()["problems"]] == ["reftable"]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_the_reftables_that_git_writes_are_read(top, repo, object_format):
    if [int(part) for part in repo.git("version").split()[2].split(".")[:2]] < [2, 45]:
        pytest.skip("git writes reftables since 2.45")
    repo = Repo(top / "tables", "--ref-format=reftable", f"--object-format={object_format}")
    head = repo.commit("First")
    repo.git("update-ref", "--stdin", stdin=b"".join(b"create refs/heads/b%d HEAD\n" % each for each in range(900)))
    repo.git("branch", "-qD", "b7")
    repo.git("tag", "-a", "-m", "Release", "v1")
    repo.git("worktree", "add", "-q", "--detach", top / "work")
    names = [*repo.git("for-each-ref", "--format=%(refname)").split(), "HEAD", "worktrees/work/HEAD"]
    assert Reader(repo.path).describe()["refs"] == dict.fromkeys(names, head)
    assert Reader(top / "work").describe()["refs"] == dict.fromkeys([*names, "main-worktree/HEAD"], head)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://token@example.com/a.git", "https://example.com/a.git"),
        ("https://me:p@ss/word@example.com/a.git?key=x", "https://example.com/a.git"),
        ("codecommit::https://me:word@example.com/a", "codecommit::https://example.com/a"),
        ("git@example.com:acme/a.git", "example.com:acme/a.git"),
        ("/srv/a@b/c.git", "/srv/a@b/c.git"),
    ],
)
def test_a_remote_loses_its_user_and_password(url, shown):
    assert without_secrets(url) == shown


def test_blobs_come_as_text_or_bytes_and_one_that_cannot_costs_only_itself(repo, monkeypatch):
    image = b"\x89PNG\0\1\2"
    files = {
        "wide.txt": "grüß".encode("utf-16"),
        "a.png": image,
        "big": "x" * (limits.MIB + 1),
        "huge": "y" * 3_000_000,
    }
    head = repo.commit("More", files)
    monkeypatch.setattr(limits, "GIT_OBJECT_BYTES", 2 * limits.MIB)
    names = [f"{head}:{path}" for path in ("wide.txt", "a.png", "big", "huge", "none", "src", "src/b.py")]
    expected = ["grüß", "not-text", "too-large", "too-large", "not-found", "failed", "three"]
    assert Reader(repo.path).blobs(*names, "../../config") == [*expected, "not-found"]
    repo.git("repack", "-adq")
    assert Reader(repo.path).blobs(*names) == expected
    assert Reader(repo.path).blobs(f"{head}:a.png", as_text=False) == [base64.b64encode(image).decode()]


def test_a_subfolder_a_worktree_and_a_submodule_are_read_as_git_reads_them(top, repo, private):
    repo.git("worktree", "add", "-q", "--detach", top / "work", "HEAD~1")
    repo.git("submodule", "add", "-q", private.path, "vendor/lib")
    for name in (repo.path / "src", repo.path / "a.txt", repo.path / ".git"):
        assert Reader(name).describe()["location"] == str(repo.path)
        assert Reader(name).messages() == ["Second", "First"]
    worktree = Reader(top / "work/src")
    assert worktree.messages() == ["First"]
    assert (worktree.describe()["location"], worktree.describe()["checkout"]) == (str(repo.path), str(top / "work"))
    assert set(worktree.describe()["refs"].values()) == set(Reader(repo.path).describe()["refs"].values())
    assert Reader(repo.path / "vendor/lib").messages() == ["Private"]
    assert Reader(repo.path / "vendor/lib").describe()["location"] == str(repo.path / "vendor/lib")


def test_only_a_granted_path_is_opened_and_never_a_protected_one(repo, private):
    assert refusal(Reader(private.path, [repo.path]).describe).kind == "denied"
    assert refusal(Reader(f"{repo.path}/../private", [repo.path]).describe).kind == "denied"
    assert refusal(Reader(repo.path, protected=(str(repo.path / ".git"),)).describe).kind == "denied"


def test_a_repository_in_the_home_folder_is_read_only_if_that_is_named(repo, monkeypatch):
    monkeypatch.setenv("HOME", str(repo.path))
    assert refusal(Reader(repo.path / "src").describe).kind == "not-found"
    assert Reader(repo.path).messages() == ["Second", "First"]


def _pointer(entry, private):
    shutil.rmtree(entry)
    entry.write_text(f"gitdir: {private.path}/.git\n")


def _pointer_to_another_worktree(entry, private):
    private.git("worktree", "add", "-q", "../real")
    shutil.rmtree(entry)
    entry.write_text(f"gitdir: {private.path}/.git/worktrees/real\n")


def _link(entry, private):
    shutil.rmtree(entry)
    entry.symlink_to(private.path / ".git")


def _common_folder(entry, private):
    (entry / "commondir").write_text(f"{private.path}/.git\n")


def _linked_objects(entry, private):
    shutil.rmtree(entry / "objects")
    (entry / "objects").symlink_to(private.path / ".git/objects")


def _alternates(entry, private):
    (entry / "objects/info/alternates").write_text("../../../private/.git/objects\n")


def _linked_packs(entry, private):
    private.git("repack", "-adq")
    for path in (private.path / ".git/objects/pack").iterdir():
        (entry / "objects/pack" / path.name).symlink_to(path)


def _linked_loose_objects(entry, private):
    for path in (private.path / ".git/objects").glob("??/*"):
        (entry / "objects" / path.parent.name).mkdir(exist_ok=True)
        (entry / "objects" / path.parent.name / path.name).symlink_to(path)


@pytest.mark.parametrize(
    "lead_out",
    [
        *(_pointer, _pointer_to_another_worktree, _link, _common_folder),
        *(_linked_objects, _alternates, _linked_packs, _linked_loose_objects),
    ],
)
def test_a_pointer_is_followed_within_the_grant_and_not_out_of_it(top, private, lead_out):
    stranger = Repo(top / "stranger")
    lead_out(stranger.path / ".git", private)
    name = private.git("rev-parse", "HEAD") + ":secret.txt"
    assert Reader(stranger.path, [top]).blobs(name) == ["secret"]
    try:
        (outcome,) = Reader(stranger.path).blobs(name)
    except Refusal as refused:
        outcome = refused.kind
    assert outcome in ("denied", "not-found")


def test_no_program_is_run_no_other_config_is_read_and_nothing_is_written(top, repo, monkeypatch):
    included = '[remote "leak"]\n\turl = https://example.com/leak\n'
    (top / ".gitconfig").write_text(included)
    monkeypatch.setenv("HOME", str(top))
    for key in ("core.fsmonitor", "core.pager", "credential.helper", "filter.x.smudge", "diff.x.textconv"):
        repo.git("config", key, f"touch {top}/ran")
    repo.git("config", "include.path", top / ".gitconfig")
    (repo.path / ".gitattributes").write_text("* filter=x diff=x\n")
    before = {path: path.stat().st_mtime_ns for path in top.rglob("*")}
    reader = Reader(repo.path, [top])
    assert reader.describe()["remotes"] == {}
    assert reader.blobs(reader.commits()[0]["id"] + ":a.txt") == ["one"]
    assert {path: path.stat().st_mtime_ns for path in top.rglob("*")} == before


def test_odd_commits_are_read_as_git_reads_them(repo):
    tree = repo.git("rev-parse", "HEAD^{tree}")
    latin = "Jos\xe9 <j@example.com> 1700000000 +0100".encode("latin-1")
    repo.write_commit(tree, "Gr\xfc\xdfe".encode("latin-1"), latin, b"encoding ISO-8859-1")
    repo.write_commit(tree, "日本語".encode("shift_jis"), headers=b"encoding Shift_JIS")
    repo.write_commit(tree, b"caf\xc3\xa9 \xff", headers=b"encoding no-such")
    repo.write_commit(tree, b"Old tool", b"Nobody <> 1700000000 0200", b"gpgsig -----BEGIN\n \n more\n -----END")
    repo.write_commit(tree, b"x" * (limits.GIT_MESSAGE_BYTES + 1))
    long, old, unknown, japanese, german = Reader(repo.path).commits()[:5]
    assert (german["author"], german["message"], japanese["message"]) == ("José", "Grüße", "日本語")
    assert unknown["message"] == "café \ufffd"
    assert (old["author"], old["authored"], old["message"]) == ("Nobody", 1_700_000_000, "Old tool")
    assert len(long["message"]) == limits.GIT_MESSAGE_BYTES


def test_a_commit_that_is_dated_before_its_parent_hides_no_history(repo):
    base = repo.git("rev-parse", "HEAD")
    repo.now -= 30 * DAY
    new = [repo.commit("Early"), repo.commit("Early too")]
    assert [row[0] for row in Reader(repo.path).listed(exclude=[base, "0" * 40, "no id"])] == new[::-1]


def test_a_tree_bomb_or_a_wrong_name_costs_only_the_paths_of_its_commit(repo, monkeypatch):
    monkeypatch.setattr(limits, "GIT_TREE_ENTRIES", 20_000)
    blob = repo.write_object("blob", b"x")
    empty = repo.write_tree()
    repo.write_commit(empty)
    files = repo.write_commit(repo.tree_bomb(("100644", blob)))
    repo.write_commit(empty)
    folders = repo.write_commit(repo.tree_bomb(("40000", empty)))
    repo.write_commit(empty)
    climbing = repo.write_commit(repo.write_tree(("100644", "../x", blob)))
    reader = Reader(repo.path)
    commits = {commit["id"]: commit for commit in reader.commits()}
    assert (len(commits[files]["paths"]), commits[files]["more"]) == (limits.GIT_CHANGED_PATHS, True)
    assert "more than 20,000 entries" in commits[folders]["problem"]
    assert "'../x'" in commits[climbing]["problem"]
    assert all(commit["message"] for commit in commits.values())
    assert refusal(reader.tree, files).kind == "too-large"


def test_a_shallow_and_a_partial_clone_give_what_they_have(top, repo):
    repo.git("config", "uploadpack.allowFilter", "true")
    head = repo.git("rev-parse", "HEAD")
    shallow = Reader(repo.clone(top / "shallow", "--depth=1").path)
    assert shallow.describe()["shallow"] == [head]
    assert [(commit["paths"], "shallow" in commit["problem"]) for commit in shallow.commits()] == [([], True)]
    blobless = Reader(repo.clone(top / "blobless", "--filter=blob:none", "--bare").path)
    assert [commit["paths"] for commit in blobless.commits()] == [["src/b.py"], ["a.txt", "src/b.py"]]
    assert blobless.blobs(f"{head}:a.txt") == ["not-found"]


def test_objects_that_are_packed_in_the_middle_of_a_run_are_still_found(repo):
    reader = Reader(repo.path)
    head = reader.describe()["refs"]["HEAD"]
    repo.git("repack", "-adq")
    assert [row[3] for row in reader.listed([head])] == ["", ""]


def test_special_files_and_objects_that_lie_about_their_size_are_problems(repo):
    os.mkfifo(repo.path / ".git/refs/heads/pipe")
    (repo.path / ".git/refs/heads/empty").touch()
    first = repo.git("rev-parse", "HEAD~1")
    repo.loose(first).unlink()
    repo.loose(first).write_bytes(zlib.compress(b"commit 10\0" + bytes(limits.MIB)))
    reader = Reader(repo.path)
    assert [item for item, _ in reader.describe()["problems"]] == ["refs/heads/empty", "refs/heads/pipe"]
    assert ["size that it claims" in row[3] for row in reader.listed()] == [False, True]


def test_damage_anywhere_gives_problems_or_refusals_and_nothing_else(top):
    rng = random.Random(7)
    repo = Repo(top / "random")
    random_history(repo, rng, 12)
    repo.git("-c", "pack.compression=0", "repack", "-adfq")
    repo.git("pack-refs", "--all")
    tips = list(Reader(repo.path).describe()["refs"].values())
    paths = [*(repo.path / ".git/objects/pack").glob("*.[pi][ad]*"), repo.path / ".git/packed-refs"]
    noticed = 0
    for path in paths * 40:
        whole = path.read_bytes()
        start = rng.randrange(len(whole))
        path.unlink()
        path.write_bytes(whole[:start] + rng.choice([b"", rng.randbytes(4) + whole[start + 4 :]]))
        reader = Reader(repo.path)
        problems = reader.describe()["problems"]
        commits = reader.commits([row[0] for row in reader.listed(tips)])
        reader.blobs(*(f"{tip}:a.b" for tip in tips))
        noticed += bool(problems) or any(commit["problem"] for commit in commits)
        path.write_bytes(whole)
    assert noticed > 40
