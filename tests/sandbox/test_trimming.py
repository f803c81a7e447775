"""JSON Lines from which the host drops the keys that a source does not read."""

import gzip
import hashlib
import json
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.sandbox.files.reading import Files
from memcastle.sandbox.grants import FileGrants
from memcastle_sdk import jsonstreams
from memcastle_sdk.files import keeping
from memcastle_sdk.jsonstreams import Bad, Lines, records

KEEP = keeping("a", "b.a", "b.b.a")

LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text('ab"\\{é\n\u2028\ud800😀', max_size=4)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner), max_leaves=8
)
DAMAGE = st.sampled_from([b""] * 8 + b'" \\ \\x \\u1 , } ] 0 - . e \xff \xe2\x82 \x01 {}'.split() + [b"\r", b"\t"])


@st.composite
def lines(draw):
    """An object as JSON, which is often damaged in one place."""
    value = draw(st.dictionaries(st.sampled_from("abc"), VALUES))
    line = json.dumps(value, ensure_ascii=draw(st.booleans())).encode(errors="surrogatepass")
    at = draw(st.integers(0, len(line)))
    return line[:at] + draw(DAMAGE) + line[at:]


def kept(value, keep):
    """Return what a source that names `keep` reads of a value."""
    if isinstance(value, list):
        return [kept(item, keep) for item in value]
    if keep is True or not isinstance(value, dict):
        return value
    return {key: kept(value[key], inner) for key, inner in keep.items() if key in value}


def bindings(files):
    """Stand in for the component's bindings, in front of the real import."""

    def bound(read):
        fields = ("text", "end", "last", "sha256")
        return lambda span, *more: SimpleNamespace(**dict(zip(fields, read(*span[:4], *more), strict=False)))

    functions = {name: bound(getattr(files, name)) for name in ("read_span", "read_trimmed", "read_line")}
    return SimpleNamespace(Span=lambda *fields: fields, **functions)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lines")


def files_in(folder):
    return Files(FileGrants((str(folder),)), limits.MIB)


@settings(max_examples=150)
@given(
    written=st.lists(lines() | st.sampled_from([b"", b" ", b"[]", b"null"]), max_size=5),
    ending=st.sampled_from([b"", b"\n", b"\r\n"]),
    form=st.sampled_from(["plain", "plain", "gzip", "utf-8-sig", "utf-16"]),
    piece_bytes=st.sampled_from([16, 100, 10_000]),
)
def test_trimmed_lines_read_as_whole_ones_do(folder, written, ending, form, piece_bytes):
    data = b"\n".join(['{"c": "éééééééééééééééééééé"}'.encode(), *written]) + ending
    if form.startswith("utf"):
        data = data.decode(errors="replace").encode(form)
    path = folder / "lines"
    path.write_bytes(gzip.compress(data) if form == "gzip" else data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "wit_world.imports.files", bindings(files_in(folder)))
        patch.setattr(jsonstreams, "_PIECE_BYTES", piece_bytes)
        plain = Lines(str(path))
        trimmed = Lines(str(path), keep=KEEP)
        for (place, record), (trimmed_place, part) in zip(list(records(plain)), records(trimmed), strict=True):
            assert trimmed_place == place
            if isinstance(record, Bad):
                assert part == record
            else:  # As text, in which NaN equals itself.
                assert repr(kept(part, json.loads(KEEP))) == repr(kept(record, json.loads(KEEP)))
                assert repr(trimmed.whole(part)) == repr(record)
    assert trimmed.end == plain.end
    assert trimmed.sha256 in (None, hashlib.sha256(data).hexdigest())


def test_only_the_named_keys_stay_and_a_line_comes_whole_on_request(tmp_path):
    first = '{"a": {"c": 1}, "b": [{"a": 1.50, "c": 2}], "c": "bulk"}\n'
    data = f'{first}not JSON\n{{"c": 3}}'.encode()
    (tmp_path / "lines").write_bytes(data)
    span = (str(tmp_path / "lines"), None, 0, 1_000)
    files = files_in(tmp_path)

    assert files.read_line(*span, 0)[0] == first
    text, end, is_last, digest = files.read_trimmed(*span, keeping("a", "a.b", "b.a"))
    assert text == '{"b":[{"a":1.50}],"a":{"c": 1}}\nnot JSON\n{}'
    assert (end, is_last, digest) == (len(data), True, hashlib.sha256(data).hexdigest())
    assert [files.read_line(*span, number)[0] for number in (0, 2, 3)] == [first, '{"c": 3}', ""]


def test_a_line_that_is_nested_too_deep_to_trim_stays_as_it_is(tmp_path):
    line = '{"c": ' + "[" * 400_000 + "]" * 400_000 + "}"
    (tmp_path / "deep").write_text(line)
    assert files_in(tmp_path).read_trimmed(str(tmp_path / "deep"), None, 0, limits.MIB, KEEP)[0] == line


@pytest.mark.parametrize("keep", ["", "[]", '{"a": false}', '{"a\\"": true}', '{"a":' * 1_500, " " * 20_000 + "{}"])
def test_keys_that_cannot_be_used_are_refused(tmp_path, keep):
    (tmp_path / "lines").write_text("{}\n")
    with pytest.raises(Refusal, match="the keys to keep"):
        files_in(tmp_path).read_trimmed(str(tmp_path / "lines"), None, 0, 100, keep)


def test_a_file_outside_the_grants_is_refused(tmp_path, folder):
    (tmp_path / "lines").write_text("{}\n")
    files = files_in(folder)
    for read, argument in ((files.read_trimmed, KEEP), (files.read_line, 0)):
        with pytest.raises(Refusal, match="not allowed"):
            read(str(tmp_path / "lines"), None, 0, 100, argument)
