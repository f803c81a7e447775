import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle import Castle
from support.home import fails

NOTES = [
    "we chose SQLite because it needs no server",
    "the parser is running again, and parses headers well: parse header, parse header",
    "def parse_header(line): return line",
    "これはテストコードです。東京でPythonを書く",
    "데이터베이스를 선택했다",
    "Le café était fermé",
    "NOT AND OR NEAR are words too",
    "filler " * 300 + "the needle lies deep " + "filler " * 300,
]


@pytest.fixture(scope="module")
def castle(tmp_path_factory):
    with Castle(environ={"HOME": str(tmp_path_factory.mktemp("home"))}) as made:
        for note in NOTES:
            made.note(note, wing="w", room="r")
        yield made


@pytest.mark.parametrize(
    ("query", "note", "marked"),
    [
        ("why sqlite", 0, ["SQLite"]),
        ("what's SQLite's need?", 0, ["SQLite", "needs"]),
        ("runs", 1, ["running"]),
        ("parse_header()", 2, ["parse_header"]),
        ("テストコード", 3, ["テストコード"]),
        ("ﾃｽﾄ", 3, ["テスト"]),
        ("東京", 3, ["東京"]),
        ("く", 3, ["く"]),
        ("python", 3, ["Python"]),
        ("東京のテスト", 3, ["テスト", "東京"]),
        ("데이터베이스", 4, ["데이터베이스"]),
        ("CAFE", 5, ["café"]),
        ("NOT NEAR(", 6, ["NOT", "NEAR"]),
        ("needle", 7, ["needle"]),
    ],
)
def test_the_best_hit_shows_the_words_that_matched(castle, query, note, marked):
    hit = castle.search(query)[0]
    assert hit.drawer.content == NOTES[note]
    assert [hit.snippet[start:end] for start, end in hit.highlights] == marked
    assert len(hit.snippet) < 250


def test_a_quoted_phrase_must_be_there(castle):
    assert [hit.drawer.content for hit in castle.search('"needs no server" needle')] == NOTES[:1]
    assert castle.search('"server no needs"') == []


@given(st.text(min_size=1) | st.text("\"*^:-(){}+' aAND語\0\ud800\u0301", min_size=1))
def test_any_text_is_a_query(castle, text):
    assert isinstance(castle.search(text + "!"), list)


@pytest.mark.parametrize("query", [" ", "x" * 30_000])
def test_an_empty_or_huge_query_is_refused(castle, query):
    with fails("input::invalid"):
        castle.search(query)


def test_scope_applies_before_the_limit_and_a_project_spans_sources(home, github):
    github.repository().issue("Fuel", "fuel leak", labels=["bug"])
    home.mine("github", "acme/rocket")
    home.mine(home.write({".git/HEAD": "", "src/a.txt": "fuel pump and other parts"}, "rocket") / "src")
    home.mine(home.write({f"{n}.txt": "fuel fuel" for n in range(20)}, "other"))
    castle = home.castle
    castle.note("fuel is low today, they say", folder=home.path / "rocket")

    def kinds(**scope):
        return sorted(hit.drawer.source.kind for hit in castle.search("fuel", limit=3, **scope))

    assert kinds(project="Rocket") == kinds(project="acme/rocket") == ["file", "note", "other"]
    assert kinds(wing="src") == kinds(room="src/files") == ["file"]
    assert kinds(room="notes") == kinds(source_kind="note") == ["note"]
    assert kinds(tags=["issue", "label:bug"]) == kinds(source="github") == ["other"]
    assert kinds(tags=["issue", "absent"]) == kinds(wing="absent") == []


def test_time_filters_find_what_was_current_then(home, github):
    repository = github.repository()
    issue = repository.issue("Engine", "kerosene")
    home.mine("github", "acme/rocket")
    github.clock = github.clock.replace(month=6)
    repository.edit(issue, body="methane")
    home.mine("github", "acme/rocket")

    def fuels(**when):
        return sorted(hit.drawer.content.split()[-1] for hit in home.castle.search("engine", **when))

    assert fuels() == fuels(as_of=issue["updated_at"]) == fuels(since="2026-07") == ["methane"]
    assert fuels(as_of="2026-03") == fuels(since="2025", until=issue["updated_at"]) == ["kerosene"]
    assert fuels(include_historical=True) == fuels(since="2026-03", until="2026-08") == ["kerosene", "methane"]
    assert fuels(as_of="2025-12-31") == []
    for clash in ({"as_of": "2026", "include_historical": True}, {"since": "2026", "until": "2026"}):
        with fails("input::invalid"):
            fuels(**clash)


def test_a_note_beats_a_file_that_merely_repeats_its_words(home):
    others = {f"{n}.txt": "other words " * 100 for n in range(9)}
    home.mine(home.write(others | {"constants.py": "SQLITE_ERROR = 1\n" * 60}))
    home.castle.note("we chose SQLite because it needs no server")
    assert home.castle.search("why sqlite")[0].drawer.source.kind == "note"
