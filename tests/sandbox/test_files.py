import gzip
import hashlib
import io
import json
import os
import shutil
import subprocess
import tempfile
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.sandbox.files.decoding import decode
from memcastle.sandbox.files.reading import Files
from memcastle.sandbox.grants import FileGrants
from support.zstd import zstd

LINES = "".join(f"línea {number} 語\u2028still\n" for number in range(500)) + "a" * 300 + "語" * 300


def files_in(folder):
    return Files(FileGrants((str(folder),)), limits.MIB)


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("naïve café 語\n", each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
        *(("plain naïve words\n", each) for each in ("utf-16-le", "utf-16-be")),
        ("café", "latin-1"),
        ("Die Größe der “Tür” kostet 5 € – schön", "cp1252"),
        ("Привет, это заметка о поиске по старым файлам проекта.", "cp1251"),
        ("これは古いファイルの検索についてのメモです。", "shift_jis"),
        ("这是一个关于搜索旧文件的笔记,我们需要保存它。", "gbk"),
        ("Zażółć gęślą jaźń, mówił ksiądz późnym wieczorem.", "cp1250"),
    ],
)
def test_text_is_read_in_the_encoding_it_has(text, encoding):
    assert decode(text.encode(encoding))[0] == text


def test_one_damaged_byte_does_not_turn_utf8_into_something_else():
    assert decode("déjà vu à Noël ".encode() + b"\xff")[0] == "déjà vu à Noël \ufffd"


@pytest.mark.parametrize("data", [b"\x7fELF\x02\x01\x01\0\0\0", b"%PDF-1.7 words", bytes(range(256)), b"\0" * 99])
def test_binary_data_is_refused(data):
    with pytest.raises(Refusal, match="not-text"):
        decode(data)


@pytest.mark.parametrize("length", [50, 4096, 1 << 30])
@pytest.mark.parametrize(
    ("data", "member"),
    [
        (LINES.encode("utf-8-sig"), None),
        (LINES.encode("utf-16"), None),
        (gzip.compress(LINES.encode()), None),
        (zstd.compress(LINES[:99].encode()) + zstd.compress(LINES[99:].encode()), None),
        (zipped({"é/a.jsonl": LINES}), "é/a.jsonl"),
    ],
    ids=["plain", "utf-16", "gzip", "zstd", "zip"],
)
def test_spans_join_up_to_the_text_and_can_be_read_again(home, data, member, length):
    path = str(home.write({"file": data}) / "file")
    files, pieces, offset, last = files_in(home.path), {}, 0, False
    while not last:
        pieces[offset], offset, last = files.read_span(path, member, offset, length)
    texts = list(pieces.values())
    assert "".join(texts) == LINES
    assert all(text.endswith("\n") or "\n" not in text for text in texts[:-1])
    for offset in list(pieces)[::-97]:
        assert files.read_span(path, member, offset, length)[0] == pieces[offset]


def test_a_range_is_hashed_after_decompression_and_a_changed_file_is_opened_again(home):
    files = files_in(home.path)
    for data in (b"0123456789", b"abcdefghijkl"):
        path = str(home.write({"a.gz": gzip.compress(data)}) / "a.gz")
        assert files.hash_span(path, None, 2, 5) == (hashlib.sha256(data[2:7]).hexdigest(), 5)
        assert files.hash_span(path, None, 8, 99)[1] == len(data) - 8


def test_bombs_and_damaged_archives_are_refused_by_name(home, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_FREE_BYTES", limits.MIB)
    blank = b" " * 8 * limits.MIB
    root = home.write({"a.zip": zipped({"a": blank}), "a.gz": gzip.compress(blank), "cut.zip": zipped({"a": "b"})[:40]})
    files = files_in(root)
    with pytest.raises(Refusal, match="bomb"):
        files.list_members(str(root / "a.zip"))
    with pytest.raises(Refusal, match="bomb"):
        files.hash_span(str(root / "a.gz"), None, 0, 1 << 40)
    with pytest.raises(Refusal, match="damaged or cut short"):
        files.list_members(str(root / "cut.zip"))


def test_a_listing_ascends_and_resumes_after_any_path(home, monkeypatch):
    root = home.write(dict.fromkeys(["a-b", "a.b", "a/b", "a/c/d", "a0", "skip/x", "z", "é"], ""))
    monkeypatch.setattr(limits, "LISTING_ENTRIES", 1)
    found, after = [], None
    while after := files_in(root).list_folder(str(root), after, ["skip/"], [])[1]:
        found.append(after.removeprefix(f"{root}/"))
    assert found == ["a-b", "a.b", "a/b", "a/c/d", "a0", "skip/", "z", "é"]


TREE = ["a", "b.log", "d/a", "d/b.log", "d/d/a", "d/e/b.log", "e/a/c", "e/d"]
GLOBS = st.lists(st.sampled_from(["a", "d", "e", "*", "**", "*.log", "?", "[a-d]", "b.*"]), min_size=1, max_size=3)
PATTERNS = st.tuples(
    st.sampled_from(["", "!"]), st.sampled_from(["", "/"]), GLOBS.map("/".join), st.sampled_from(["", "/"])
)
IGNORE_FILES = st.lists(PATTERNS.map("".join), max_size=4).map("\n".join)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git to compare with")
@settings(max_examples=150)
@given(IGNORE_FILES, IGNORE_FILES)
def test_ignore_files_mean_what_they_mean_to_git(outer, inner):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        for name, content in {**dict.fromkeys(TREE, ""), ".gitignore": outer, "d/.gitignore": inner}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        script = "git init -q --template= . && git ls-files --others --exclude-standard"
        environ = {"PATH": os.environ["PATH"], "HOME": folder}
        by_git = subprocess.check_output(["sh", "-c", script], cwd=root, env=environ, text=True).split()
        entries = json.loads(files_in(root).list_folder(str(root), None, [], [".gitignore"])[0])
        ours = {path.removeprefix(f"{root}/") for path, kind, *_ in entries if kind == "file"}
        assert ours & set(TREE) == set(by_git) & set(TREE)


def test_a_refusal_keeps_nothing_of_the_file_in_memory(tmp_path):
    (large := tmp_path / "large.csv").write_text("a,b\n" * limits.MIB)
    tracemalloc.start()
    try:
        answers = files_in(tmp_path).read_texts([str(large)] * 20)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert [each.kind for each in answers] == ["too-large"] * 20 and held < limits.MIB
