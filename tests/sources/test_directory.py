import os
import shutil

import pytest

from support.home import Listener, fails, skips
from support.prose import fake_key, paragraphs

LONG_AGO = 1_000_000_000


def names(home):
    return sorted(each["name"] for each in home.drawers() if each["name"])


def test_a_hit_gives_the_path_and_a_second_run_reads_nothing(home):
    root = home.write({"docs/why.md": "We chose SQLite.", "main.py": "print(1)"})
    assert home.mine(root)["created"] == 2
    (hit,) = home.castle.search("sqlite")
    assert (hit.drawer.source.uri, hit.drawer.name) == (str(root / "docs/why.md"), "docs/why.md")
    assert (hit.drawer.wing_name, hit.drawer.room_name, hit.drawer.project) == ("project", "files", "project")
    home.mine(root)  # Files that were brand new at the first run are read once more.
    before, result = home.drawers(historical=True), home.mine(root)
    assert (result["unchanged"], result["created"], result["access"]["files_read"]) == (2, 0, 0)
    assert home.drawers(historical=True) == before


def test_an_edit_a_revert_a_deletion_and_an_ignore_each_leave_the_right_text(home):
    root = home.write({"a.txt": "first", "b.txt": "gone soon", "logs/c.txt": "ignored soon"})
    home.mine(root)
    for change, current in [
        (lambda: home.write({"a.txt": "second"}), ["gone soon", "ignored soon", "second"]),
        (lambda: home.write({"a.txt": "first"}), ["first", "gone soon", "ignored soon"]),
        (lambda: (root / "b.txt").unlink(), ["first", "ignored soon"]),
        (lambda: home.write({".gitignore": "logs/"}), ["first"]),
        (lambda: (root / ".gitignore").unlink(), ["first", "ignored soon"]),
        (lambda: home.write({"a.txt": ""}), ["ignored soon"]),
    ]:
        change()
        home.mine(root)
        assert home.texts() == current
    versions = home.castle.drawers.history("project/files/a.txt").versions
    assert [each.content for each in versions] == ["first", "second", "first"]
    assert [each.valid_to for each in versions[:2]] == [each.valid_from for each in versions[1:]]


def test_an_edit_is_noticed_although_size_and_modification_time_are_as_before(home):
    for text in ("aaaa", "bbbb"):
        root = home.write({"a.txt": text})
        os.utime(root / "a.txt", (LONG_AGO, LONG_AGO))
        home.mine(root)
        assert home.texts() == [text]


def test_ignore_files_nest_and_ours_has_the_last_word(home):
    files = dict.fromkeys(["a.log", "keep.log", "sub/b.log", "sub/c.tmp", "build/x", "dist/y", ".hidden/z"], "text")
    rules = {
        ".gitignore": "\ufeff*.log\r\n!keep.log\r\n",
        "sub/.gitignore": "!b.log\n*.tmp",
        ".memcastleignore": "keep.log\n!dist/",
    }
    home.mine(home.write(files | rules | {".github/ci.yml": "on: push"}))
    assert names(home) == [".github/ci.yml", "dist/y", "sub/b.log"]


def test_what_is_not_mined_is_counted_with_its_reason(home):
    secrets = dict.fromkeys([".env", ".env.local", "id_ed25519", "tls/Server.PEM"], "hush")
    root = home.write(secrets | {"a.png": b"\x89PNG\0", "empty": "", "big.txt": "x" * 2000, "ok.txt": "fine"})
    os.mkfifo(root / "pipe")
    (root / "link").symlink_to("ok.txt")
    home.set(max_file_bytes=1000)
    reasons = ["binary file", "empty file", "file too large", "special file", "symbolic link"]
    assert skips(home.mine(root)) == {"secrets file": 4} | dict.fromkeys(reasons, 1)
    assert home.texts() == ["fine"]


def test_a_name_that_is_not_utf8_is_a_skip(home):
    root = home.write({"ok.txt": "fine"})
    try:
        (root / os.fsdecode(b"caf\xe9.txt")).write_text("text")
    except OSError:
        pytest.skip("this file system allows no such name")
    assert skips(home.mine(root)) == {"unreadable": 1}
    assert home.texts() == ["fine"]


def test_a_file_gives_the_same_text_however_it_was_saved(home):
    text = "naïve café\nsecond line\n"
    saved = {name: text.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")}
    home.mine(home.write(saved | {"crlf": text.replace("\n", "\r\n"), "cr": text.replace("\n", "\r")}))
    assert home.texts() == [text] * 6


@pytest.mark.parametrize(
    ("options", "mined"),
    [
        ({"include": "*.md"}, ["README.MD", "docs/a.md"]),
        ({"include": "docs"}, ["docs/a.md", "docs/b.txt"]),
        ({"include": "**/*.{py,txt}, README.*", "exclude": "docs/**"}, ["README.MD", "src/c.py"]),
    ],
)
def test_include_and_exclude_select_files(home, options, mined):
    home.mine(home.write(dict.fromkeys(["README.MD", "docs/a.md", "docs/b.txt", "src/c.py"], "text")), options)
    assert names(home) == mined


def test_a_narrow_run_neither_hides_nor_retires_anything(home):
    root = home.write({"old.txt": "old", "new.txt": "new"})
    os.utime(root / "old.txt", (LONG_AGO, LONG_AGO))
    assert home.mine(root, {"since": "2020-01"})["filtered"] == 1
    assert home.texts() == ["new"]
    for options in ({}, {"since": "2020-01"}, {"include": "new*"}):
        home.mine(root, options)
        assert home.texts() == ["new", "old"]


def test_a_file_that_can_no_longer_be_read_stays(home):
    root = home.write({"a.txt": "was text"})
    home.mine(root)
    home.mine(home.write({"a.txt": b"\0\1\2"}))
    assert home.texts() == ["was text"]


def test_a_folder_its_subfolder_one_file_and_a_link_file_each_document_once(home):
    root = home.write({".gitignore": "*.log", "a.txt": "top", "sub/b.txt": "below", "sub/c.log": "noise"})
    (home.path / "alias").symlink_to(root)
    home.mine(root)
    for place in (root / "sub", root / "sub/b.txt", home.path / "alias"):
        assert home.mine(place)["created"] == 0
    home.write({"sub/b.txt": "edited"})
    home.mine(root / "sub")
    assert [(each["wing_name"], each["name"], each["content"]) for each in home.drawers()] == [
        ("project", "a.txt", "top"),
        ("project", "sub/b.txt", "edited"),
    ]


def test_a_parent_does_not_retire_an_ignored_folder_that_was_mined_by_name(home):
    root = home.write({".gitignore": "private/", "a.txt": "top", "private/b.txt": "asked for"})
    home.mine(root / "private")
    home.mine(root)
    assert home.texts() == ["asked for", "top"]


def test_retiring_most_of_a_large_folder_needs_a_yes(home):
    root = home.write({f"mount/{number}.txt": f"text {number}" for number in range(30)})
    home.mine(root)
    shutil.rmtree(root / "mount")
    home.write({"new.txt": "new"})
    with fails("mining::retirement_refused", "30 documents of 31"):
        home.mine(root)
    assert len(home.texts()) == 31
    assert home.mine(root, observer=Listener(answer=True))["retired"] == 30
    assert home.texts() == ["new"]


def test_markdown_is_cut_at_headings_but_not_inside_a_fence(home):
    sections = [f"## Part {n}\n\n{paragraphs(n, 3)}\n```sh\n# a comment\nls\n```\n\n" for n in range(40)]
    home.mine(home.write({"long.md": "".join(sections)}))
    drawers = [each["content"] for each in home.drawers()]
    assert "".join(drawers) == "".join(sections)
    assert len(drawers) > 3
    assert all(text.startswith("## Part") for text in drawers)


def test_code_is_cut_between_top_level_definitions(home):
    body = "".join(f"    value_{n} = compute({n})\n\n" for n in range(20))
    code = "".join(f"# About {n}\n@cached\ndef function_{n}():\n{body}\n" for n in range(60))
    home.mine(home.write({"long.py": code}))
    drawers = [each["content"] for each in home.drawers()]
    assert "".join(drawers) == code
    assert len(drawers) > 3
    assert all(text.startswith("# About") for text in drawers)


def test_a_line_at_the_top_of_a_long_file_replaces_at_most_three_drawers(home):
    text = paragraphs(1, 600)
    assert home.mine(home.write({"long.txt": text}))["created"] > 20
    result = home.mine(home.write({"long.txt": "a new first line\n" + text}))
    assert 1 <= result["superseded"] + result["retired"] <= 3
    assert "".join(each["content"] for each in home.drawers()) == "a new first line\n" + text
    assert names(home) == ["long.txt"]


def test_a_planted_key_is_in_no_byte_of_the_palace(home):
    key = fake_key("ghp_")
    home.set(chunk_chars=200)
    files = {f"{n}.txt": "x" * n + f" {key} after" for n in range(160, 200, 7)}
    root = home.write(files | {f"{key}.txt": "named for it", "wide.txt": f"key {key}".encode("utf-16")})
    assert skips(home.mine(root, {"exclude": key + "x"})) == {"secret or control character in its id": 1}
    assert key[4:14].lower().encode() not in home.palace_bytes().lower()
    assert "key [redacted:github-token]" in home.texts()


def test_redaction_can_be_turned_off(home):
    home.set(redact="false")
    home.mine(home.write({"a.txt": fake_key("ghp_")}))
    assert home.texts() == [fake_key("ghp_")]


def test_the_project_file_names_the_wing_and_a_bad_one_is_only_a_warning(home):
    root = home.write({".config/memcastle.toml": '[project]\nname = "rocket"', "src/a.txt": "text"})
    home.mine(root / "src")
    assert [(each["wing_name"], each["project"]) for each in home.drawers()] == [("rocket", "rocket")]
    listener = Listener()
    home.mine(home.write({".config/memcastle.toml": "[oops]", "b.txt": "text"}, "other"), observer=listener)
    assert "memcastle.toml:1" in listener.lines[0]
    assert [wing.name for wing in home.castle.wings.list()] == ["other", "rocket"]


def test_a_folder_that_yields_nothing_gets_a_warning(home):
    for _ in range(2):
        assert "nothing was filed" in home.mine(home.write({"a.png": b"\x89PNG"}))["warnings"][0]


def test_colours_hide_neither_a_word_nor_a_key(home):
    home.mine(home.write({"build.log": f"\x1b[31mdeadlock\x1b[0m \x1b[1m{fake_key('ghp_')}"}))
    assert home.texts() == ["deadlock [redacted:github-token]"]


def test_a_run_with_other_filters_retires_what_the_folder_now_ignores(home):
    root = home.write({"a.md": "stays", "b.md": "goes"})
    home.mine(root, {"include": "*.md"})
    home.mine(home.write({".gitignore": "b.md"}))
    assert home.texts() == ["stays"]


def test_a_renamed_project_reaches_what_is_filed(home):
    for name in ("before", "after"):
        settings = f'[project]\nname = "{name}"\n[memcastle]\nwing = "fixed"'
        home.mine(
            home.write(
                {".config/memcastle.toml": settings, "a.txt": "text"}
                if name == "before"
                else {".config/memcastle.toml": settings}
            )
        )
        assert [each["project"] for each in home.drawers(historical=True)] == [name]


def test_it_says_how_to_mine_the_files_that_documents_can_read(home):
    root = home.write({"a.txt": "text", "picture.png": b"\x89PNG"}, "my files")
    assert home.mine(root)["warnings"] == []
    home.write({"report.PDF": b"%PDF-1.4", "letter.docx": b"PK\x03\x04"}, "my files")
    (warning,) = home.mine(root)["warnings"]
    assert "passed over 2 files" in warning
    assert f"`memcastle mine documents '{root}'`" in warning
    assert "enable" not in warning  # It may be enabled already. If not, that command says so.
