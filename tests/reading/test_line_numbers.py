"""The numbers of a file's lines, in hits and in `show`, where the stored text is not the file's."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st

from memcastle.cli.text import width_of
from memcastle.model.line_numbers import FileLines
from support.home import fails

FILLER = "".join(f"filler line number {number} of ordinary text\n" for number in range(400))
KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + ("MIIEowIBAAKCAQEAx7Qm3k9s8d7f6g5h4j3k2l1" * 2 + "\n") * 20
CONNECT = 'connect("postgres://bob:hunter2secret99@db/{}")\n'
SECRETS = f'a\nb\nx = """{KEY}-----END RSA PRIVATE KEY-----"""\n{CONNECT.format("hyena")}'


def shown(home, *arguments):
    home.environ |= {"NO_COLOR": "1", "COLUMNS": "80", "PAGER": ""}
    status, text = home.terminal(*arguments)
    assert status == 0, text
    return text


def test_a_hit_has_its_line_in_the_file_however_that_was_read(home):
    cell = {"cell_type": "code", "source": ["import x\n", 'print("ibex")\n']}
    files = {
        "key.py": SECRETS,
        "late.py": FILLER + CONNECT.format("gazelle"),
        "wide.txt": f"{FILLER}the caribou\n".encode("utf-16"),
        "legacy.txt": f"{FILLER}Le dromadaire a mangé une crêpe.\n".encode("cp1252"),
        "book.ipynb": json.dumps({"nbformat": 4, "cells": [cell]}, indent=1),
    }
    home.mine(home.write(files))
    lines = {"hyena": 25, "gazelle": 401, "caribou": 401, "dromadaire": 401, "ibex": 8}
    assert {word: home.castle.search(word)[0].line for word in lines} == lines
    assert home.castle.search("hyena")[0].excerpt.line_numbers == [3, 25]


def test_an_edited_line_is_placed_by_its_neighbours_and_a_deleted_one_has_no_number(home):
    home.mine(home.write({"a.txt": "one\ntwo\nthe raccoon sleeps\n"}))
    for text, line in {
        "new\nnew\none\ntwo\nthe raccoon moved away\n": 5,
        "one\ntwo\nsomething else\n": None,
        "one\ntwo\n": None,
    }.items():
        home.write({"a.txt": text})
        assert home.castle.search("raccoon")[0].line == line


def test_lines_that_a_source_added_have_no_number(home):
    home.castle.sources.enable("markdown")
    home.mine("markdown", home.write({"note.md": "---\ntags: [a]\n---\n# Head\n\nthe tapir here\n"}))
    text = shown(home, "search", "tapir")
    assert re.findall(r"(\d+) │", text) == ["6"] and " │ tags: a" in text
    assert "▶     6  the tapir here\n" in shown(home, "show", "note.md:6")


def test_equal_lines_are_numbered_in_order_and_not_guessed_at():
    file = FileLines("narwhal\n" * 60_000)
    assert file.numbers("narwhal\n" * 500) == list(range(1, 501))
    assert file.numbers("narwhal\n" * 500) == list(range(501, 1001))
    assert file.numbers("narwhal\n" * 500 + "gone\n") == [None] * 501


@given(*[st.lists(st.sampled_from(["", "a", "b", "c", "d", "e"]), min_size=1, max_size=12)] * 2)
def test_a_number_leads_to_a_line_with_that_text(stored, in_file):
    numbers = FileLines("\n".join(in_file) + "\n").numbers("\n".join(stored) + "\n")
    for line, number in zip(stored, numbers, strict=True):
        assert number is None or in_file[number - 1] == line


def test_show_marks_the_line_that_a_search_gives(home):
    folder = home.write({"key.py": SECRETS, "long.txt": FILLER, "short.txt": "one\ntwo\nthree\n"})
    home.mine(folder)
    for reference, marked in {
        home.castle.search("hyena")[0].location: "▶    25  connect(",
        "key.py:10": "▶     3  x = ",
        "long.txt:300": "▶   300  filler line number 299 ",
        "short.txt:2": "▶     2  two",
    }.items():
        (line,) = re.findall(r"(?m)^[▶┃].*", shown(home, "show", reference))
        assert line.startswith(marked)
    with fails("input::invalid", "no line 26: that file has 25 lines"):
        home.castle.threads.read("key.py:26")
    (folder / "short.txt").unlink()
    assert home.castle.threads.read("short.txt:2").hit_line == 2


def test_an_excerpt_fits_the_columns_and_says_what_it_cuts(home):
    text = f"{'word ' * 60}\nokapi {'日本語' * 40}\n\t\t\t{'x' * 60}\n"
    home.mine(home.write({"wide.txt": text, "same.txt": "narwhal\n" * 3000}))
    rows = [row for row in shown(home, "search", "okapi").splitlines() if "│" in row]
    assert max(map(width_of, rows)) <= 80
    assert "".join(rows).count("本") == 40 and "".join(rows).count("…") == 1
    (copies,) = re.findall("more with this text: (.*)", shown(home, "search", "narwhal"))
    assert copies.endswith("same.txt") and "," not in copies
