"""Words as people type them: without accents, in part, cut short or misspelt."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.model import limits
from memcastle.model.folding import fold_letters, folded_words
from memcastle.model.name_parts import camel_names, parts_of

ACCENTED = {
    "Gdansk Wroclaw": "Gdańsk i Wrocław",
    "الكتاب": "قَرَأَ الكِتَابَ",
    "ספר": "סֵפֶר טוב",
    "ΟΔΟΣ": "Η οδός",
    "еще": "Ещё раз",
    "Dong": "một đồng",
    "KIRMIZI": "kırmızı",
    "GROSSE": "Die Größe",
    "Kobenhavn": "København",
    "créme": "crème brûlée",
}

CODE = {
    "timer.ts": "export function resetKilnTimer() {}",
    "glaze.py": "table = load_glaze_table()",
    "server.go": "var main HTTPServerPool",
    "deploy.md": "We deploy on Kubernetes, after the configuration check. See ticket KLN-0042.",
    "weather.md": "The weather in Seoul.",
    "zoo.md": "A seal sleeps.",
}


def names(hits):
    return [hit.drawer.name for hit in hits]


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


def test_case_and_marks_do_not_matter_in_any_script(home, either_backend):
    home.mine(home.write({f"{number}.txt": text for number, text in enumerate(ACCENTED.values())}))
    castle = home.castle
    for query, text in ACCENTED.items():
        for typed in (query, text, unicodedata.normalize("NFD", text), f'"{text}"'):
            hits = castle.search(typed)
            assert ([hit.drawer.content for hit in hits], hits.notices) == ([text], []), typed
            assert hits[0].highlights, typed


@given(st.text())
def test_folding_twice_changes_nothing(text):
    assert folded_words(fold_letters(text)) == folded_words(text)


@pytest.mark.parametrize(("one", "other"), [("が", "か"), ("กิน", "กัน"), ("काम", "कम")])
def test_marks_that_make_another_word_stay(one, other):
    assert folded_words(one) != folded_words(other)


def test_a_name_is_taken_apart_at_its_capitals():
    text = "resetTimer(HTTPServer, URLs, Plain, utf8Decoder) — größeWert"
    assert [parts_of(name) for name in camel_names(text)] == [
        ("reset", "timer"),
        ("http", "server"),
        ("utf8", "decoder"),
        ("grosse", "wert"),
    ]


def test_a_name_is_found_by_its_parts_in_any_style_and_by_a_prefix(home, either_backend):
    home.mine(home.write(CODE))
    castle = home.castle
    expected = {
        "timer.ts": ["kiln timer", "reset_kiln_timer", "KilnTimer", "resetkilntimer", "resetKi*", "kil*"],
        "glaze.py": ["glaze table", "loadGlazeTable", "load_gla*"],
        "server.go": ["http server", "pool"],
        "deploy.md": ["kube*", "configura*", "KLN-00*"],
    }
    for name, queries in expected.items():
        for query in queries:
            hits = castle.search(query)
            assert (names(hits), hits.notices) == ([name], []), query
    assert marked(castle.search("kiln")[0]) == ["resetKilnTimer"]
    assert castle.search("configurat1*") == castle.search('"kiln timer"') == []


def test_a_word_that_matches_nothing_is_corrected_and_the_correction_is_shown(home, either_backend):
    home.mine(home.write(CODE))
    castle = home.castle
    for query, name, correction in [
        ("kubrenetes", "deploy.md", "kubernetes"),
        ("kubarnetis", "deploy.md", "kubernetes"),
        ("ticekt", "deploy.md", "ticket"),
        ("kube", "deploy.md", "kube*"),
        ("resetKlinTimer", "timer.ts", "resetkilntimer"),
        ("load_glase_table", "glaze.py", "load_glaze_table"),
        ("weather in seol", "weather.md", "seoul"),
    ]:
        hits = castle.search(query)
        assert names(hits) == [name], query
        assert hits.notices == [f'searched for "{correction}" in place of "{query.split()[-1]}".']
    assert 'searched for "kubernetes"' in home.run("search", "kubrenetes")[2]


@pytest.mark.parametrize("query", ['"kubrenetes"', "KLN-0043", "real", "sel", "sear", "sticket"])
def test_what_may_well_be_spelt_right_is_not_corrected(home, query):
    home.mine(home.write(CODE))
    assert home.castle.search(query) == []


@pytest.mark.slow
def test_an_exact_form_is_found_behind_thousands_of_its_stems(home, either_backend):
    crowd = limits.SEARCH_DEPTH + 100
    home.add_source(
        f"def acquire(self, run):\n    for n in range({crowd}):\n        yield Raw(str(n), f'tests run {{n}}')"
    )
    home.mine("tested")
    rare = "long ago, and among many other things, somebody was testing runs with test_run"
    home.mine(home.write({"rare.txt": rare}))
    for query in ('"testing runs"', "test_run"):
        hits = home.castle.search(query)
        assert (hits[0].drawer.content, hits.notices) == (rare, [])
    hits = home.castle.search('"tésting rúnning"')
    assert hits == [] and "5,000 matches only" in hits.notices[0]


def test_words_beyond_the_limit_are_named(home):
    home.castle.note("w0", wing="w")
    words = [f"w{number}" for number in range(limits.QUERY_TERMS + 1)]
    assert "only the first 128 words" in " ".join(home.castle.search(" ".join(words)).notices)
    assert "only the first" not in " ".join(home.castle.search(" ".join(words[:-1])).notices)
