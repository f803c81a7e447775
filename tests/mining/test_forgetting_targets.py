"""`forget` erases exactly what was named, and warns of what it left."""

import json
import unicodedata
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.model import limits
from support.home import fails
from support.prose import paragraphs

WIKI = "https://wiki.example"
COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))

# Files one document for each address that is listed for the locator.
PAGES = """
def identify(self, request):
    return Identity(request.locator, request.locator, "tests", "pages")

def acquire(self, run):
    import json
    for number, uri in enumerate(json.loads(%r).get(run.identity.locator)):
        yield Raw(str(number), f"page{number}", metadata={"uri": uri})
"""


def mine_pages(home, uris_by_locator):
    home.add_source(PAGES % json.dumps(uris_by_locator), '[locator]\ndescription = "Any name"')
    for locator in uris_by_locator:
        home.mine("tested", locator)


def uris(home):
    return {drawer["source"]["uri"] for drawer in home.drawers(historical=True)}


def left(result):
    return {(leftover.reason, leftover.uri) for leftover in result.leftovers}


# What is typed, what that erases, and what it leaves with a warning.
CASES = [
    (f"{WIKI}/Über", [f"{WIKI}/Über", f"{WIKI}/%C3%9Cber/sub", f"{WIKI}/%c3%9cber#top"], [f"{WIKI}/über"]),
    (f"{WIKI}/%C3%84rger%20hier", [f"{WIKI}/Ärger hier"], []),
    (f"{WIKI}/Plain", [f"{WIKI}/Plain/"], [f"{WIKI}/plain", f"{WIKI}/Plain?v=2", "http://wiki.example/Plain"]),
    ("HTTPS://WIKI.Example:443/host//", [f"{WIKI}/host", "https://Wiki.EXAMPLE/host/a"], []),
    ("https://BÜCHER.example/a", ["https://xn--bcher-kva.example/a"], []),
    (f"{WIKI}/a%2Fb", [f"{WIKI}/a%2fb"], []),
    (f"{WIKI}/find?id=1", [f"{WIKI}/find?id=1", f"{WIKI}/find?id=1#x"], []),
    (f"{WIKI}/part#one", [f"{WIKI}/part#one"], []),
    (f"{WIKI}/old/{COMPOSED}", [f"{WIKI}/old/{quote(DECOMPOSED)}"], []),
    (f"{WIKI}/both/{COMPOSED}", [f"{WIKI}/both/{COMPOSED}"], [f"{WIKI}/both/{DECOMPOSED}"]),
    (
        "https://github.com/ACME/rocket/blob/A",
        ["https://github.com/acme/Rocket/blob/A"],
        ["https://github.com/acme/Rocket/blob/a"],
    ),
    ("slack://Channel/C1", ["slack://channel/C1/2"], ["slack://channel/c1/2"]),
    ("/notes/book.md", ["/notes/book.md#chapter", "file:///notes/book.md"], []),
]
BYSTANDERS = [
    *(f"{WIKI}/{path}" for path in ("Plainer", "Plain.md", "a/b", "find?id=12", "find", "part", "part#one2")),
    "https://wiki.example.org/Plain",
    "https://wiki.example:8443/Plain",
]


def test_a_url_covers_its_own_spellings_and_no_other_page(home, either_backend):
    everything = [*BYSTANDERS, *(uri for _, erased, warned in CASES for uri in erased + warned)]
    mine_pages(home, {"all": everything})
    forgetting = home.castle.forgetting
    staying = set(everything)
    for typed, erased, warned in CASES:
        result = forgetting.forget(typed)
        staying -= set(erased)
        assert uris(home) == staying, typed
        assert {uri for reason, uri in left(result) if reason == "similar_address"} == set(warned), typed
        with fails("forget::not_found"):  # Repeating it does not move on to a lookalike.
            forgetting.forget(typed)
    for _, erased, warned in CASES:
        for uri in warned:
            with fails("forget::not_found"):
                forgetting.undo(uri)
        assert forgetting.undo(erased[0].partition("#chapter")[0]) == len(erased)


def test_a_locator_that_differs_in_case_is_another_source_unless_it_is_the_only_one(home):
    locators = [f"{WIKI}/Plain", f"{WIKI}/plain", "Team", "team", "only"]
    mine_pages(home, {locator: [f"page://{number}"] for number, locator in enumerate(locators)})
    forgetting = home.castle.forgetting
    for typed in (f"{WIKI}/PLAIN", "TEAM"):
        with fails("forget::not_found"):
            forgetting.forget(typed)
    for typed in ("https://WIKI.example/Plain/", "Team", "Only/"):
        assert forgetting.forget(typed).documents == 1
    assert uris(home) == {"page://1", "page://3"}


def test_a_path_covers_no_sibling(home):
    if (home.write({"x": ""}, "probe") / "X").exists():
        pytest.skip("this file system ignores letter case")
    names = ["notes", "notes#1.md", "notes.md", "Notes", "notes ", "100%25", "100%", COMPOSED, DECOMPOSED]
    root = home.write({name: f"text{number}" for number, name in enumerate([*names, f"mac/{DECOMPOSED}"])})
    home.mine(root)
    forgetting = home.castle.forgetting
    assert forgetting.forget(f"{root}/notes ").documents == 1
    assert left(forgetting.forget(f"{root}/notes")) == {
        ("similar_address", f"{root}/{n}") for n in ("Notes", "notes#1.md")
    }
    for typed in ("100%", COMPOSED, f"mac/{COMPOSED}"):
        assert forgetting.forget(f"{root}/{typed}").documents == 1
    assert uris(home) == {f"{root}/{name}" for name in ("notes#1.md", "notes.md", "Notes", "100%25", DECOMPOSED)}
    with fails("forget::not_found") as caught:
        forgetting.forget(f"{root}/NOTES.md")
    assert f"{root}/notes.md" in caught.value.help


def test_undoing_a_relative_path_lifts_nothing_in_another_folder(home):
    root = home.write({"one/a.txt": "text", "two/b.txt": "other"})
    home.mine(root)
    (root / "one/a.txt").unlink()
    home.json("forget", "a.txt", "--yes", cwd=root / "one")
    assert home.error("forget", "--undo", "a.txt", cwd=root / "two")["code"] == "forget::not_found"
    assert home.castle.forgetting.undo(str(root / "one/a.txt")) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("the vault code is zqxjkvbw", "the new vault code is now zqxjkvbw"),
        (paragraphs(1, 6), paragraphs(2, 6) + paragraphs(1, 3)),
        ("金庫の暗証番号は誰にも教えてはいけません", "金庫の暗証番号は家族にも教えてはいけない"),
    ],
    ids=["short", "half rewritten", "unspaced"],
)
def test_the_old_text_of_a_renamed_and_edited_file_is_pointed_out(home, either_backend, old, new):
    root = home.write({"old.txt": old} | {f"{number}.txt": paragraphs(number, 6) for number in range(10, 30)})
    home.mine(root)
    (root / "old.txt").unlink()
    home.mine(home.write({"new.txt": new}))
    status, out, err = home.run("forget", root / "new.txt", "--yes")
    (leftover,) = json.loads(out)["leftovers"]
    assert (status, leftover["uri"], leftover["in_history"]) == (0, f"{root}/old.txt", True)
    assert f"warning: {root}/old.txt stays in history" in err
    assert home.castle.forgetting.forget(leftover["uri"]).leftovers == []


def test_a_file_that_moved_into_a_large_forgotten_folder_is_pointed_out(home, monkeypatch):
    monkeypatch.setattr(limits, "LEFTOVER_PROBES", 2, raising=False)
    root = home.write({"old.txt": paragraphs(1, 6), "stays.txt": "stays"})
    home.mine(root)
    (root / "old.txt").unlink()
    home.mine(home.write({"sub/moved.txt": paragraphs(1, 6) + "edited"}))
    home.mine(home.write({f"sub/{number}.txt": paragraphs(number, 6) for number in range(2, 9)}))
    assert left(home.castle.forgetting.forget(str(root / "sub"))) == {("similar_text", f"{root}/old.txt")}


def test_a_near_copy_of_a_note_is_pointed_out_and_an_unrelated_note_is_not(home):
    castle = home.castle
    going = castle.note("The password of the staging database is zqxjkvbw, until Friday.").drawer
    near = castle.note("the password of the staging database was zqxjkvbw").drawer
    castle.note("The staging server is slow until Friday.")
    assert [leftover.drawer for leftover in castle.forgetting.preview(going.id).leftovers] == [near.id]
    assert f"the drawer {near.id} stays" in home.terminal("forget", going.id, "--yes")[1]


SEGMENTS = st.lists(st.text("aAéÉßİ%#?/ 日\u0301", min_size=1, max_size=3), min_size=1, max_size=3)


@given(SEGMENTS, SEGMENTS, st.booleans())
def test_a_url_fits_exactly_if_and_only_if_its_decoded_segments_start_the_other(named, more, is_below):
    from memcastle.model.addresses import Fit, NamedAddress

    stored = named + more if is_below else more
    encoded = "/".join(quote(segment, safe="") for segment in named)
    readable = "/".join("".join(quote(c, safe="") if c in "%#?/" else c for c in segment) for segment in stored)
    fit = NamedAddress(f"{WIKI}/{encoded}").fit(f"{WIKI}/{readable}")
    assert (fit == Fit.EXACT) == (stored[: len(named)] == named)
