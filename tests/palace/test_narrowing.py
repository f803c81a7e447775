"""Whichever way a filter's drawers are found, the answer is the one that a scan of every drawer gives."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psycopg
import pytest

from memcastle.model.drawers import DrawerSource, NewDrawer
from memcastle.model.forgetting import Target
from memcastle.model.paging import DrawerPosition
from memcastle.model.queries import FileNames, Filter, Match, Phrase
from memcastle.model.threads import ThreadPlace
from memcastle.model.times import to_micros
from memcastle.model.weights import rarities
from memcastle.palace.postgres import word_counts
from memcastle.palace.sql import candidates, narrowing, newest_drawers, newest_threads
from memcastle.palace.sql.filters import condition
from memcastle.palace.sqlite import few_entries
from memcastle.palace.sqlite import words as sqlite_words
from memcastle.search.prompt_recall import recall
from memcastle_conformance.backends.clerk import HISTORY, Clerk

WORDS = ["red", "green", "blue", "grey", "pink"]
PROJECTS = [None, "Rocket", "rocket", "boat", "kite"]
ROOMS = ["room", "attic", "notes"]
ACTIVITY = [
    ("edited", "/work/boat/src/Sail.py"),
    ("read", 'docs/a "quoted" é.md'),
    ("command", 'grep "50%_off" C:\\Temp'),
    ("command", "make\tTest"),
    ("branch", "Main"),
]
FIELDS = {
    "project": PROJECTS[1:],
    "projectless": [True],
    "wing": ["wing", "shed"],
    "room": ROOMS,
    "source": ["suite", "other"],
    "source_kind": ["file", "transcript", "note"],
    "tags": [("bug",), ("bug", "old")],
    "agent": ["claude"],
    "checkpointed": [True],
    "memories": [True],
    "historical": [True],
    "valid": [(1 << 62, 1 << 61), (0, 1 << 61)],
    "happened_since": [0, 8],
    "happened_before": [0, 3],
    "command": ['"50%_OFF" c:\\', "e\tt", '"'],
    "branch": ["main"],
    "file": [
        FileNames("SRC"),
        FileNames('a "quoted" é.md'),
        FileNames("files/7"),
        FileNames("/elsewhere/link", ("boat/docs",)),
        FileNames("/elsewhere/link", ("kite/named.py",)),
    ],
}
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 3))]


@pytest.fixture
def clerk(home, either_backend):
    with closing(Clerk(home.castle._context.palace)) as clerk:
        yield clerk


def random_text(rng):
    return " ".join(rng.choices(WORDS, k=rng.randint(1, 3)))


def random_document(clerk, rng, id):
    texts = [random_text(rng) for _ in range(rng.randint(1, 3))]
    tags = rng.sample(["bug", "old", "new"], rng.randint(0, 2))
    about = {"at": rng.choice([None, *range(12)]), "room": rng.choice(ROOMS), "name": rng.choice([None, "named.py"])}
    document = clerk.document(id, *texts, tags=tags, **about)
    return replace(
        document,
        kind=rng.choice(["file", "transcript"]),
        thread=rng.choice([None, ThreadPlace(str(rng.randrange(6)), rng.randrange(3))]),
        activity=rng.sample(ACTIVITY, rng.randint(0, 1)),
        placement=replace(document.placement, project=rng.choice(PROJECTS)),
    )


def fill(clerk, rng):
    for _ in range(5):
        ids = [str(number) for number in rng.sample(range(30), 10)]
        clerk.commit(*(random_document(clerk, rng, id) for id in ids[1:]), removed=ids[:1])
        for wing in ("wing", "shed"):
            source = DrawerSource("note", agent=rng.choice([None, "claude"]))
            about = {"project": rng.choice(PROJECTS), "tags": ["bug"], "job_id": rng.choice([None, clerk.job.id])}
            clerk.palace.drawers.write([NewDrawer(wing, "notes", random_text(rng), source, "tests", **about)])


def filters(rng):
    """Yield each value of each field alone, and some pairs of them."""
    alone = [{field: value} for field, values in FIELDS.items() for value in values]
    pairs = [rng.choice(alone) | rng.choice(alone) for _ in range(10)]
    return [Filter(**fields) for fields in [{}, *alone, *pairs]]


def answers(palace, where):
    newest = palace.drawers.newest(where, 3)
    following = []
    if newest:
        following = palace.paging.drawers_after(where, DrawerPosition(to_micros(newest[0].valid_from), newest[0].id), 3)
    with palace._database.reading() as db:
        threads = newest_threads.newest_threads(db, where, None, 2)
        threads += newest_threads.newest_threads(db, where, threads[-1], 2) if threads else []
    found = palace.words.search(Match((), (Phrase("red"), Phrase("blue"))), [0.7, 0.8], where, 4)
    return newest, following, threads, found


@pytest.mark.parametrize("seed", SEEDS)
def test_every_filter_gives_what_a_scan_gives(clerk, seed, monkeypatch):
    rng = random.Random(seed)
    fill(clerk, rng)
    palace = clerk.palace
    wheres = filters(rng)
    with monkeypatch.context() as only_scans:
        only_scans.setattr(narrowing, "_SCAN_ADVANTAGE", 10**9)
        only_scans.setattr(candidates, "few_drawers", lambda *_: None)
        expected = [answers(palace, where) for where in wheres]
    assert sum(bool(newest) for newest, *_ in expected) > len(wheres) / 2

    monkeypatch.setattr(narrowing, "_SCAN_ADVANTAGE", 1)
    monkeypatch.setattr(candidates, "_MATCHES_PER_LOOKUP", 1)
    monkeypatch.setattr(newest_drawers, "_FIRST_BUDGET", 5)
    monkeypatch.setattr(newest_threads, "_FIRST_MOMENTS", 5)
    for where, answer in zip(wheres, expected, strict=True):
        assert answers(palace, where) == answer, where
        with palace._database.reading() as db:
            allowed = condition(db, where)
            passing = db.column(f"SELECT row FROM drawer_details d WHERE {allowed.sql}", **allowed.values)
            few = narrowing.few_drawers(db, where, 10_000)
        assert few is None or sorted(few) == sorted(passing), where


def test_sqlite_ranks_a_few_entries_as_its_own_bm25_does(home, monkeypatch):
    rng = random.Random(0)
    words = [f"word{letter}" for letter in "abcdefghijklmnopqrst"]
    palace = home.castle._context.palace
    with closing(Clerk(palace)) as clerk:
        documents = []
        for number in range(120):
            text = " ".join([*rng.choices(words, range(1, 21), k=rng.randint(1, 12)), f"{rng.choice(words)}Name"])
            documents.append(clerk.document(str(number), text, title=rng.choice(words), room=rng.choice(ROOMS)))
        clerk.commit(*documents)
    monkeypatch.setattr(candidates, "few_drawers", lambda db, where, _: narrowing.few_drawers(db, where, 1_000))
    monkeypatch.setattr(few_entries, "_ROWS_PER_SKIP", 3)

    def search(match, rows_per_entry):
        monkeypatch.setattr(sqlite_words, "_ROWS_PER_FEW_ENTRY", rows_per_entry)
        weights = rarities(*palace.words.count([*match.required, *match.optional]))
        return [drawer.content for drawer in palace.words.search(match, weights, Filter(room="attic"), 10)]

    for _ in range(20):
        phrases = [*map(Phrase, rng.sample(words, 4)), Phrase("words wordt"), Phrase("…"), Phrase("wordb", prefix=True)]
        required = rng.randint(0, 1)
        match = Match(tuple(phrases[:required]), tuple(phrases[required:]))
        assert search(match, rows_per_entry=0) == search(match, rows_per_entry=10**9) != [], match


def test_recall_has_the_index_prefer_a_rare_word_to_commoner_ones(clerk):
    wanted = "The value of the zeppelin cache is cleared by the flush method."
    fillers = [f"socket buffer encoder {number}" for number in range(90)]
    others = [f"other {number}" for number in range(110)]
    rivals = [f"{wanted} Attempt {number}." for number in range(12)]
    clerk.commit(*(clerk.document(text, text) for text in [*fillers, *others, *rivals]))
    seen = []
    recall(clerk.palace, "flush the zeppelin cache of the socket buffer encoder", [Filter()], seen.append)
    assert {drawer.content for drawer in seen[: len(rivals)]} == set(rivals)


def test_words_are_counted_rightly_whatever_is_written_and_erased(clerk, monkeypatch):
    monkeypatch.setattr(word_counts, "_MAX_UNSAVED_WORDS", 2)
    rng = random.Random(0)
    palace = clerk.palace
    clerk.file("long", "red " * 5_000, title="pink")
    clerk.file("long", "red " * 5_000, title="grey")
    with ThreadPoolExecutor(4) as pool:
        filed = pool.submit(clerk.file, "other", "green blue", "blue zeppelin")
        list(pool.map(clerk.note, [f"{random_text(rng)} {number}" for number in range(12)]))
        filed.result()
    erased = clerk.drawer("blue zeppelin")
    palace.erasure.forget(Target(erased.id, drawer_id=erased.id, defer_scrub=True))

    expected = Counter(word for text in clerk.texts(HISTORY) for word in set(text.split())) + Counter(["grey"])
    phrases = [Phrase(word) for word in [*WORDS, "zeppelin"]]
    assert palace.words.count(phrases)[0] == [expected[phrase.words] for phrase in phrases]
    assert palace.terms.present([Phrase("zeppelin"), Phrase("green blue"), Phrase("red")]) == [
        Phrase("green blue"),
        Phrase("red"),
    ]


def test_an_audit_finds_wrong_counts_of_words_and_a_repair_mends_them(home, team_url, postgres):
    home.castle.note("the zeppelin is moored", wing="notes")
    postgres.execute("DELETE FROM memcastle.word_counts WHERE word = 'zeppelin'", team_url)
    findings = home.castle.audit().result["findings"]
    assert [finding["check"] for finding in findings if finding["status"] != "ok"] == ["words"]
    home.castle.repair(apply=True)
    assert len(home.castle.search("zeppelin", ranking="lexical")) == 1


def test_counts_that_cancel_out_are_dropped_without_harm_to_one_that_a_writer_has(home, team_url, postgres):
    home.castle.note("moored", wing="notes")
    database = home.castle._context.palace._database
    rows = "('gone', 1), ('gone', -1), ('back', 1), ('back', -1)"
    postgres.execute(f"INSERT INTO memcastle.word_counts VALUES {rows}", team_url)
    with psycopg.connect(team_url) as writer:
        writer.execute("UPDATE memcastle.word_counts SET drawers = 2 WHERE word = 'back' AND drawers = 1")
        database.scrub(wait_until=lambda _: None)
    counts = postgres.execute("SELECT word, sum(drawers) FROM memcastle.word_counts GROUP BY word", team_url)
    assert dict(counts) == {"moor": 1, "back": 1}
