"""The host pairs a listing with what is filed, and stamps what the listing rests on."""

import json
import os
import time
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle.model import limits
from memcastle.model.contract import Filed, Refusal
from memcastle.sandbox.filed import FiledImport
from memcastle.sandbox.files import stamps
from memcastle.sandbox.files.reading import Files
from memcastle.sandbox.grants import FileGrants

NAMES = ["a-b", "a.b", "a/b", "a/c/d", "a0", "link", "skip/x", "skip/y", "z", "é"]
GONE = ["0", "a/c/e", "link/x", "skip0", "語"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree").resolve()
    for name in NAMES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to("z") if name == "link" else (folder / name).write_text(name)
    return str(folder)


def asking(root, records):
    palace = SimpleNamespace(
        lookup=lambda ids: [record for record in records if record.id in ids],
        scan=lambda prefix, after, limit: [record for record in records if record.id > (after or prefix)][:limit],
    )
    filed = FiledImport(palace, FileGrants((root,)))
    return lambda method, *arguments: getattr(filed, method)(*arguments)


@settings(max_examples=60)
@given(
    st.dictionaries(st.sampled_from(NAMES + GONE), st.sampled_from(["current", "edited", "stale"])),
    st.integers(1, 4),
    st.booleans(),
)
def test_the_pairs_are_those_of_a_plain_comparison_whatever_the_size_of_a_page(root, filed, page_size, hides):
    files = Files(FileGrants((root,)), limits.MIB)
    entries = json.loads(files.list_folder(root, None, ["skip/"], [])[0])
    states = {path: f"{size} {modified} {changed}" for path, _, size, modified, changed in entries}
    records = []
    for name, how in sorted(filed.items()):
        path = f"{root}/{name}"
        records.append(Filed(path, "" if how == "stale" else "1", "" if how == "edited" else states.get(path, "")))

    def entry_of(id):
        return next((e for e in entries if e[0] == id or (e[0].endswith("/") and id.startswith(e[0]))), None)

    expected = [[entry_of(record.id), list(record)] for record in records]
    expected += [[e, None] for e in entries if e[1] != "file" or e[0].removeprefix(f"{root}/") not in filed]
    current = {f"{root}/{name}" for name, how in filed.items() if how == "current"}
    hidden = [[e, record] for e, record in expected if hides and e and e[1] == "file" and e[0] in current]

    found, unchanged, after = [], 0, None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "LISTING_ENTRIES", page_size)
        patch.setattr(limits, "FILED_RECORDS", 3)
        while True:
            pairs, count, after = files.compare_folder(asking(root, records), (root, after, ["skip/"], []), hides)
            found += json.loads(pairs)
            unchanged += count
            if after is None:
                break
    assert sorted(found, key=str) == sorted((pair for pair in expected if pair not in hidden), key=str)
    assert unchanged == len(hidden)


def test_only_a_granted_folder_is_compared_and_only_from_a_token_that_was_given(root):
    files = Files(FileGrants((f"{root}/a",)), limits.MIB)
    assert files.compare_folder(asking(root, []), (f"{root}/a", None, [], []), True)[0].count("file") == 2
    with pytest.raises(Refusal, match="not allowed"):
        files.compare_folder(asking(root, []), (root, None, [], []), True)
    with pytest.raises(Refusal, match="under way"):
        files.compare_folder(asking(root, []), (f"{root}/a", "7", [], []), True)


def stamps_of(root, monkeypatch, seconds_later=10):
    """List a folder as if some time had passed."""
    now = time.time_ns() + seconds_later * 10**9
    monkeypatch.setattr(stamps, "time", SimpleNamespace(time_ns=lambda: now))
    taken = stamps.Stamps()
    Files(FileGrants((str(root),)), limits.MIB, taken.add).list_folder(str(root), None, ["skip/"], [".gitignore"])
    return taken


def edit_and_set_the_time_back(path):
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "holds"),
    [
        (lambda root: edit_and_set_the_time_back(root / "d/a"), False),
        (lambda root: (root / "d/a").chmod(0o400), False),
        (lambda root: (root / "d/a").rename(root / "d/b"), False),
        (lambda root: (root / "d/new").mkdir(), False),
        (lambda root: (root.parent / ".gitignore").write_text("a"), False),
        (lambda root: (root.parent / ".git").mkdir(), False),
        (lambda root: (root / "d/.git/info/exclude").write_text("a"), False),
        (lambda root: root.symlink_to(root.rename(root.with_name("moved"))), False),
        (lambda root: (root / "skip/new").write_text(""), True),
        (lambda root: (root.parent / "beside").write_text(""), True),
    ],
)
def test_the_stamps_hold_until_the_listing_could_differ(home, monkeypatch, change, holds):
    root = home.write({"d/a": "1", "skip/a": "", "d/.git/info/exclude": ""}, "above/project")
    taken = stamps_of(root, monkeypatch)
    assert taken.are_reliable and taken.still_hold()
    change(root)
    assert taken.still_hold() == holds


def test_stamps_are_not_relied_on_just_after_a_write_or_if_a_folder_could_not_be_listed(home, monkeypatch):
    root = home.write({"d/a": "1"})
    assert not stamps_of(root, monkeypatch, seconds_later=-1).are_reliable
    assert stamps_of(root, monkeypatch).are_reliable
    (root / "d/.gitignore").write_bytes(b"#" * (limits.IGNORE_FILE_BYTES + 1))
    assert not stamps_of(root, monkeypatch).are_reliable


@pytest.mark.parametrize(
    ("changed", "later", "has_settled"),
    [(5_000_000_001, 0.01, False), (5_000_000_001, 0.03, True), (5 * 10**9, 1.9, False), (5 * 10**9, 2.1, True)],
)
def test_a_file_settles_after_a_tick_of_its_file_systems_clock(changed, later, has_settled):
    contents = stamps.Contents([], [("a", 0o100644, 1, 0, changed)], read_at=changed + int(later * 1e9))
    assert contents.has_settled() == has_settled
