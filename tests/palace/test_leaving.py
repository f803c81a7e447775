"""Export and import."""

import io
import json
import sys
import zipfile

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle import Castle
from memcastle.model.errors import InvalidInput
from memcastle.palace.sql import loader
from memcastle.services.transfer import checkers
from memcastle.services.transfer.lines import _parse_unusual_line, parse_lines
from support.clients import ok, refused
from support.home import fails
from support.prose import paragraphs

LONG = paragraphs(1, 80)
JSON_PIECES = [
    *r'- 0 1 .1 e 999 18446744073709551617 NaN Infinity null [ ] , " \ \u0000 \ud83d \ude00 \/ é'.split(),
    *" \t\r\f\0\ufeff\u2028\ud800",
]


@pytest.fixture
def export(home):
    """Of a palace with history, links, a cursor, a tombstone and a deleted wing."""
    castle = home.castle
    castle.sources.enable("markdown")
    vault = home.write({"a.md": "see [[b]] and [[none]]", "b.md": "first", "long.md": LONG, "gone.md": "secret"})
    castle.mine("markdown", vault)
    home.write({"b.md": "second"})
    castle.mine("markdown", vault)
    castle.forgetting.forget(str(vault / "gone.md"))
    castle.drawers.supersede(castle.drawers.create("w/r/x", "é\u2028 one", ["tag"]).drawer.id, "two")
    castle.note("ended", wing="deleted")
    castle.wings.delete("deleted")
    return "".join(
        f"{json.dumps(each, ensure_ascii=False)}\n" for each in castle.export(include_historical=True)
    ).encode()


@pytest.fixture
def empty(home):
    with Castle(home.path / "empty", environ=home.environ) as castle:
        yield castle


@pytest.mark.parametrize("flags", [(), ("--include-historical",)])
def test_an_import_into_an_empty_palace_exports_the_same_and_mines_on(home, export, flags):
    first, other = home.run("export", *flags)[1], ("--palace", home.path / "other")
    assert ("ended" in first) == bool(flags) and "secret" not in first
    home.environ["MEMCASTLE_STORE_MACHINE"] = "a-new-computer"
    assert bool(home.json(*other, "import", stdin=first.encode())["warnings"]) != bool(flags)
    assert home.run(*other, "export", *flags)[1].split("\n")[1:] == first.split("\n")[1:]
    assert home.json(*other, "mine", "markdown", home.path / "project")["result"]["created"] == 0
    assert [hit["content"] for hit in home.json(*other, "search", "see", "--expand")][1:] == ["second"]


def test_an_import_leaves_what_the_palace_has(home, export, empty):
    home.write({"b.md": "third"})
    empty.mine("markdown", home.path / "project/b.md")
    empty.drawers.create("w/r/x", "ours")
    done = empty.import_(io.BytesIO(export))
    assert (done.kept, empty.drawers.get("w/r/x").content) == (0, "ours")
    assert done.warnings[0].startswith("2 of its drawers were left out")
    assert [hit.drawer.content for hit in empty.search("second third two")] == ["two", "third"]
    assert empty.import_(home.castle.export()).drawers == 0


def test_a_bom_crlf_blank_lines_and_unknown_types_change_nothing(export, empty):
    header, *lines, end = export.splitlines()
    end = json.dumps({"type": "end", "records": len(lines) + 1}).encode()
    varied = b"\xef\xbb\xbf" + b"\r\n\r\n".join([header, b'{"type": "later"}', *lines, end])
    assert "later" in empty.import_(io.BytesIO(varied)).warnings[0]
    assert [*empty.export(include_historical=True)] == [*map(json.loads, export.splitlines())]


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda data: b"", "header"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[: data.rindex(b'{"type": "end"')], "cut short"),
        (lambda data: data + data, "added"),
        (lambda data: data.decode().encode("utf-16"), "UTF-16"),
        (lambda data: data.replace(b'"second"', b'"altered"'), "content_hash"),
        (lambda data: data.replace(b'"tag"', b'"\\u0000"'), "NUL"),
        (lambda data: data.replace(b'"tag"', b'"\\ud800"'), "half a character"),
        (lambda data: data.replace(b'"metadata": {', b'"metadata": {"\\u0000": 1, "": {}}, "x": {'), "NUL"),
        (lambda data: data.replace(b'"tag"', b"[" * 70 + b"]" * 70), "nested too deep"),
        (lambda data: data.replace(b'"valid_to": null', b'"valid_to": "9999-12-31T23:00:00-02:00"'), "out of range"),
        (lambda data: data.replace(b'"filed"', b"7"), "status"),
        (lambda data: data.replace(b'"name": "w"', b'"name": "a/b"'), "has a `/`"),
        (lambda data: data.replace(b'"name": "r"', b'"name": "other"'), "the room 'w/r'"),
    ],
)
def test_a_spoilt_export_imports_nothing(export, empty, spoil, says):
    with fails("import::invalid", says):
        empty.import_(io.BytesIO(spoil(export)))
    assert empty.wings.list() == []


def test_batches_of_any_size_give_the_same_palace(export, empty, monkeypatch):
    monkeypatch.setattr(loader, "_RECORDS_PER_BATCH", 1)
    monkeypatch.setattr(loader, "_DRAWERS_PER_BATCH", 2)
    monkeypatch.setattr(loader, "_CHARS_PER_BATCH", 1_000)
    empty.import_(io.BytesIO(export))
    assert [*empty.export(include_historical=True)] == [*map(json.loads, export.splitlines())]


@pytest.fixture
def in_blocks(monkeypatch):
    """Have even a small export checked by two children, a few lines at a time."""
    monkeypatch.setattr(checkers, "_BLOCK_BYTES", 2_000)
    monkeypatch.setattr(checkers, "_FEWEST_BLOCKS", 2)
    monkeypatch.setattr(checkers, "usable_cores", lambda: 2)


def test_children_check_all_of_a_large_export_but_its_ends(export, empty, in_blocks, monkeypatch):
    monkeypatch.setattr("memcastle.services.transfer.import_.checked_record", lambda *_: pytest.fail("checked here"))
    empty.import_(io.BytesIO(export))
    assert [*empty.export(include_historical=True)] == [*map(json.loads, export.splitlines())]


@pytest.mark.parametrize(
    "command",
    [["false"], [sys.executable, "-c", "print('!', end='', flush=True); import memcastle.jobs.child as c; c.main()"]],
    ids=["that die", "that print"],
)
def test_an_import_outlives_its_children(export, empty, in_blocks, command, monkeypatch):
    monkeypatch.setattr("memcastle.jobs.children._COMMAND", command)
    empty.import_(io.BytesIO(export))
    assert [*empty.export(include_historical=True)] == [*map(json.loads, export.splitlines())]


@pytest.mark.slow
@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data.replace(b'"second"', b'"altered"').replace(b'"filed"', b"7"),
        lambda data: data.replace(b'{"type": "room"', b'{"type": "end", "records": 3}\n{"type": "room"'),
        lambda data: data + data,
        lambda data: data[:-100],
    ],
)
def test_a_large_export_is_refused_in_the_words_of_a_small_one(export, empty, spoil, request):
    with fails("import::invalid") as alone:
        empty.import_(io.BytesIO(spoil(export)))
    request.getfixturevalue("in_blocks")
    with fails("import::invalid") as with_children:
        empty.import_(io.BytesIO(spoil(export)))
    assert with_children.value.message == alone.value.message
    assert empty.wings.list() == []


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(JSON_PIECES), max_size=6), st.sampled_from(["%s", "[%s]", '"%s"', '{"a":1,"a":%s}']))
def test_the_quick_parser_reads_a_line_as_the_plain_one_does(pieces, frame):
    def outcome(values):
        try:
            return repr(list(values))
        except InvalidInput as error:
            return error.message

    line = (frame % "".join(pieces)).encode(errors="surrogatepass") + b"\n"
    assert outcome(parse_lines([(1, line)])) == outcome(_parse_unusual_line(1, line))


def test_a_later_format_is_refused(export, empty):
    with fails("import::too_new"):
        empty.import_(io.BytesIO(export.replace(b'"format": 1', b'"format": 2')))


def test_markdown_is_one_file_for_each_document_and_stays_inside_its_folder(home, export):
    for text in ("Same", "same"):
        home.castle.drawers.create("../..", text)
    done = home.json("export", "--format", "markdown", folder := home.path / "out")
    files = [path.read_text().split("---\n", 2) for path in folder.rglob("*.md")]
    heads = {body.strip(): yaml.safe_load(head) for _, head, body in files}
    assert done["files"] == len(heads) == 6
    assert len(heads[LONG.strip()]["drawers"]) > 1 and heads["two"]["tags"] == ["tag"]
    assert len(heads["see [[b]] and [[none]]"]["links"]) == 2
    assert home.error("export", "--format", "markdown", folder)["code"] == "export::folder_not_empty"
    assert home.castle.export_markdown(home.path / "all", include_historical=True).files == 9


def test_rest_exports_and_imports(home, export, daemon):
    api = daemon("--palace", home.path / "other").api
    assert refused(api.post("/import", content=export[:-30])) == (400, "import::invalid")
    assert ok(api.post("/import", content=export))["drawers"] > 6
    assert "w/r/x.md" in zipfile.ZipFile(io.BytesIO(api.get("/export?format=markdown").content)).namelist()


def test_a_later_export_replaces_a_note_and_an_earlier_one_undoes_nothing(home, export, empty):
    castle = home.castle
    empty.import_(io.BytesIO(export))
    castle.drawers.supersede("w/r/x", "three")
    castle.forgetting.forget(str(home.path / "project/b.md"))
    assert "still in this palace" in empty.import_(castle.export()).warnings[0]
    assert [each.content for each in empty.drawers.history("w/r/x").versions][1:] == ["two", "three"]
    assert [hit.drawer.content for hit in empty.search("two three")] == ["three"]

    castle.forgetting.forget("w/r/x")
    castle.wings.delete(castle.search("see")[0].drawer.wing_name)
    before = castle.wings.list()
    assert len(castle.import_(io.BytesIO(export)).warnings) == 3
    assert castle.wings.list() == before and castle.search("two second", include_historical=True) == []
