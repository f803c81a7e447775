"""Whatever is done to a palace, its moments give the timeline and the summary that a scan of every drawer gives."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import pytest

from memcastle.model.forgetting import Target
from memcastle.model.queries import Filter
from memcastle.model.threads import ThreadPlace
from memcastle.model.times import to_micros
from memcastle.palace.sql import moments, newest_threads
from memcastle.palace.sql.derived import Moments
from memcastle.palace.sql.filters import condition
from memcastle_conformance.backends.clerk import CURRENT, FILER, Clerk

LONG_NAME = "".join(random.Random(0).choices("abcdefghijklmnopqrstuvwxyz", k=5_000))
PROJECTS = [None, "Rocket", "rocket", "boat", f"{LONG_NAME}1", f"{LONG_NAME}2"]
TAGS = ["bug", "Bug", 'say "é"', LONG_NAME]
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))]


@pytest.fixture
def clerk(home, either_backend):
    with closing(Clerk(home.castle._context.palace)) as clerk:
        yield clerk


def random_document(clerk, rng, id):
    """Few times and few threads, so that times tie, and threads span projects and go on past each other."""
    texts = rng.sample(["red", "green", "blue", "grey"], rng.randint(0, 3))
    tags = rng.choices(TAGS, k=rng.randint(0, 3))
    document = clerk.document(id, *texts, tags=tags, at=rng.choice([None, *range(12)]))
    thread = rng.choice([None, ThreadPlace(str(rng.randrange(6)), rng.randrange(3), None)])
    return replace(document, thread=thread, placement=replace(document.placement, project=rng.choice(PROJECTS)))


def change_at_random(clerk, rng):
    palace = clerk.palace
    ids = [str(number) for number in rng.sample(range(30), 6)]
    clerk.commit(*(random_document(clerk, rng, id) for id in ids[1:]), removed=ids[:1])
    clerk.note(f"note {rng.random()}")
    drawer = rng.choice(palace.drawers.newest(CURRENT, 1_000))
    action = rng.choice(["forget", "close", "replace"])
    if action == "forget":
        palace.erasure.forget(Target(drawer.id, drawer_id=drawer.id, defer_scrub=True))
    elif action == "close":
        palace.drawers.supersede(drawer.id, None, "tests", None)
    else:
        palace.drawers.supersede(drawer.id, f"better {rng.random()}", "tests", None)


def happened_at(drawer):
    origin = drawer.source.origin
    return to_micros(origin.occurred_at if origin and origin.occurred_at else drawer.valid_from)


def random_filter(rng, times):
    return Filter(
        project=rng.choice([None, None, None, *PROJECTS]),
        source=rng.choice([None, None, FILER.source]),
        happened_since=rng.choice([None, None, rng.choice(times)]),
        happened_before=rng.choice([None, rng.choice(times)]),
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_every_page_of_threads_and_every_count_is_what_a_scan_gives(clerk, seed, monkeypatch):
    monkeypatch.setattr(newest_threads, "_FIRST_MOMENTS", 3)
    monkeypatch.setattr(newest_threads, "_SPARE_THREADS", 12)  # Some pages need more, and fall back on the scan.
    monkeypatch.setattr(moments, "_BATCH_SIZE", 4)
    rng = random.Random(seed)
    for _ in range(10):
        change_at_random(clerk, rng)
    drawers = clerk.palace.drawers.newest(CURRENT, 1_000)
    times = sorted({happened_at(drawer) for drawer in drawers})

    with clerk.palace._database.reading() as db:
        for where in [CURRENT, Filter(source="other"), *(random_filter(rng, times) for _ in range(8))]:
            expected = newest_threads.scan_for_threads(db, condition(db, where), None, 1_000)
            assert expected or where != CURRENT
            for start, after in enumerate([None, *expected]):
                limit = rng.randint(1, 5)
                assert newest_threads.newest_threads(db, where, after, limit) == expected[start : start + limit]

    summary = clerk.palace.summary
    assert (summary.drawers(), summary.latest()) == (len(drawers), times[-1])
    projects = Counter(drawer.project.lower()[:255] for drawer in drawers if drawer.project)
    assert {group.name.lower(): group.drawers for group in summary.projects(10)} == projects
    tags = Counter(tag[:255] for drawer in drawers for tag in set(drawer.tags))
    assert {group.name: group.drawers for group in summary.tags(10)} == tags
    things = {
        (drawer.source.origin.document if drawer.source.origin else drawer.id, happened_at(drawer))
        for drawer in drawers
    }
    expected = [sum(start <= at < end for _, at in things) for start, end in pairwise(times)]
    assert summary.activity(times, None) == expected
    assert clerk.faults() == []


@pytest.mark.parametrize("damage", ["DELETE FROM moments", "UPDATE tag_totals SET drawers = 7"])
def test_an_audit_finds_counts_that_are_out_of_step_and_a_repair_mends_them(home, clerk, damage):
    clerk.file("a", "one", "two", at=5, tags=["bug"])
    with clerk.palace._database.writing() as db:
        db.run(damage)
    assert home.castle.repair(apply=True).result["repaired"] == ["timeline"]
    assert clerk.palace.summary.projects(10) + clerk.palace.summary.tags(10) == [("Rocket", 2, 5), ("bug", 2, 5)]
    assert clerk.faults() == []


def test_a_forgotten_project_leaves_no_name_in_the_counts(clerk):
    clerk.file("a", "one", at=5, tags=["bug"])
    clerk.palace.erasure.forget(Target("a", uris=["/files/a"]))
    with clerk.palace._database.reading() as db:
        assert [table for table in Moments.tables if db.rows(f"SELECT * FROM {table}")] == []


def test_a_forgotten_tag_is_not_left_in_the_files_or_in_the_servers_statistics(home, clerk):
    for id in "abc":
        clerk.file(id, id, tags=["zeppelin", f"zeppelin {id}"])
    clerk.file("plain", "plain")
    clerk.palace.erasure.forget(Target("a", uris=["/files/a"]))  # This has the server gather statistics.
    clerk.palace.erasure.forget(Target("the rest", uris=["/files/b", "/files/c"]))
    assert b"zeppelin" not in home.palace_bytes()
    if clerk.palace._database.is_shared:
        with clerk.palace._database.reading() as db:
            assert db.column("SELECT tablename FROM pg_stats s WHERE strpos(CAST(s AS text), 'zeppelin') > 0") == []


def test_writers_side_by_side_lose_no_count(clerk):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(clerk.note, map(str, range(24))))
    assert clerk.palace.summary.drawers() == 24
    assert clerk.faults() == []
