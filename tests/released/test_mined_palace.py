"""A palace that was in use at a release goes on working: its threads, vectors, tombstones, credential and queue."""

import json

import pytest

from support.mined_palace import restoring
from support.mined_palace.origins import FORGOTTEN_DOCUMENTS, FORGOTTEN_PART, REPOSITORY, TOKEN, origins_for
from support.promises.records import every_release
from support.worker import running_worker

pytestmark = every_release

DATABASES = ["sqlite", "postgresql"]
EXPORTS = ["export into sqlite", pytest.param("export into postgresql", marks=pytest.mark.slow)]
from_every_store = pytest.mark.parametrize("stored", DATABASES + EXPORTS, indirect=True)
# An export holds neither vectors nor jobs.
from_each_database = pytest.mark.parametrize("stored", DATABASES, indirect=True)


@pytest.fixture
def origins(home):
    with origins_for(home) as running:
        yield running


@pytest.fixture
def stored(request, home, origins, release):
    """Restores the release's palace, and returns the records that the release exported from it."""
    restoring.restore_machine(home, release)
    if request.param == "sqlite":
        export = restoring.restore_sqlite(home, release)
    elif request.param == "postgresql":
        export = restoring.restore_postgres(home, release, request.getfixturevalue("postgres"))
    else:
        if request.param == "export into postgresql":
            request.getfixturevalue("team_url")
        export = restoring.import_export(home, release)
    return [json.loads(line) for line in export.read_text().splitlines()]


def contains(now, then):
    """Say whether a JSON value has all that it had. It may have gained fields."""
    if isinstance(then, dict):
        return all(key in now and contains(now[key], value) for key, value in then.items())
    return now == then


def all_text(home):
    return "\n".join(home.texts(historical=True))


@from_every_store
def test_every_record_is_there_and_sound(home, stored):
    today = list(home.castle.export(include_historical=True))
    records = [record for record in stored if record["type"] not in ("header", "end")]
    assert [record for record in records if not any(contains(other, record) for other in today)] == []
    assert {finding["status"] for finding in home.castle.audit().result["findings"]} == {"ok"}


@from_every_store
def test_transcripts_and_threads_are_found(home, stored):
    castle = home.castle
    for source, word in {"claude": "battery", "codex": "centrifugal", "github": "gasket"}.items():
        hits = castle.search(word, source=source, project="rocket", ranking="lexical")
        assert word in hits[0].drawer.content

    comment_and_issue = castle.search("gasket", ranking="lexical", expand=True)
    assert any("It drips" in hit.drawer.content for hit in comment_and_issue)


@from_every_store
def test_threads_come_without_mining_and_the_next_mine_agrees_and_doubles_nothing(home, stored):
    def threads():
        origins = [drawer["source"]["origin"] for drawer in home.drawers() if drawer["source"]["origin"]]
        return sorted((origin["document"], origin["thread"]) for origin in origins)

    migrated = threads()
    issue, comment = (
        home.castle.search(word, ranking="lexical")[0].drawer.source.origin for word in ("drips", "gasket")
    )
    assert (comment.thread, issue.place) == (issue.document, 0)
    assert comment.place > 0
    assert {"s1", "session-a"} < {thread for _, thread in migrated}
    assert home.castle.forgetting.preview(f"{REPOSITORY}#1").documents == 2

    home.mine("claude")
    home.mine("github", REPOSITORY)
    assert threads() == migrated


@pytest.mark.parametrize("stored", ["sqlite"], indirect=True)
def test_a_transcript_that_is_gone_stays_and_moves_to_its_repository(home, stored):
    (home.path / ".codex/sessions/2026/03/02/rollout-a.jsonl").unlink()
    in_a_worktree = json.dumps(list(home.castle.export())).replace("/home/user/rocket", "/code/kiln/.worktrees/rocket")
    home.environ["MEMCASTLE_PALACE_PATH"] = str(home.path / "imported")
    home.castle.import_(json.loads(in_a_worktree))
    home.mine("codex")
    drawer = home.castle.search("centrifugal", ranking="lexical")[0].drawer
    assert (drawer.project, drawer.room_name) == ("kiln", "kiln")
    assert [room.name for room in home.castle.rooms.list("codex")] == ["kiln"]


@from_each_database
def test_the_vectors_are_used_and_not_made_again(home, stored, origins):
    castle = home.castle
    assert "the car" in castle.search("automobile", ranking="semantic")[0].drawer.content
    castle.embed()
    assert origins.embeddings.texts == ["automobile"]


@from_every_store
def test_what_was_forgotten_stays_forgotten_until_that_is_undone(home, stored):
    def mine_everything():
        home.mine("claude", full=True)
        home.mine("github", REPOSITORY, full=True)

    forgotten = [*FORGOTTEN_DOCUMENTS, FORGOTTEN_PART]
    home.set(chunk_chars=2_000)  # So that every document is read and cut again.
    mine_everything()
    text = all_text(home)
    assert [word for word in forgotten if word in text] == []
    assert "countdown" in text and "launch pad" in text

    for tombstone in home.castle.forgetting.tombstones():
        home.castle.forgetting.undo(tombstone.target)
    mine_everything()
    text = all_text(home)
    assert [word for word in forgotten if word in text] == forgotten


@from_each_database
def test_a_worker_runs_the_queued_job_with_the_stored_credential(home, stored, origins):
    origins.repository.comment(origins.issue, "Written after the upgrade.")
    (queued,) = home.castle.jobs.list("queued", kind="mine")
    with running_worker(home):
        job = home.castle.jobs.wait(queued.id, 60)

    assert job.status == "completed", job.error
    assert "Written after the upgrade." in all_text(home)
    assert {request.headers.get("authorization") for request in origins.github.requests} == {f"Bearer {TOKEN}"}
