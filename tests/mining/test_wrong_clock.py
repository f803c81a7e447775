"""What a wrong clock dated does not hold back what comes after it."""

import os
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from memcastle.model import times

pytestmark = pytest.mark.usefixtures("either_backend")

YEAR_SECS = 365 * 86_400


@contextmanager
def clock_off_by(seconds):
    right = times.now
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(times, "now", lambda: right() + int(seconds * 1e6))
        yield


def edit(home, text, modified_in_secs=0):
    folder = home.write({"a.txt": text})
    modified = time.time() + modified_in_secs
    os.utime(folder / "a.txt", (modified, modified))
    home.mine(folder)


def edit_a_year_ahead(home):
    edit(home, "valve one", -3_600)
    with clock_off_by(YEAR_SECS):
        edit(home, "valve two", YEAR_SECS)


def spans(home):
    return {drawer["content"]: (drawer["valid_from"], drawer["valid_to"]) for drawer in home.drawers(historical=True)}


def assert_only_this_holds_now(home, texts):
    now = datetime.now(UTC)
    for as_of in (None, now.isoformat()):
        assert [hit.drawer.content for hit in home.castle.search("valve", as_of=as_of)] == texts
    for start, end in spans(home).values():
        assert datetime.fromisoformat(start) <= datetime.fromisoformat(end or start) <= now


def test_the_next_edit_is_dated_by_the_right_clock(home):
    edit_a_year_ahead(home)
    first_began = spans(home)["valve one"][0]
    edit(home, "valve three")
    assert_only_this_holds_now(home, ["valve three"])
    assert spans(home)["valve one"] == (first_began, spans(home)["valve three"][0])


def test_a_file_that_is_removed_ends_now(home):
    edit_a_year_ahead(home)
    (home.path / "project/a.txt").unlink()
    home.mine(home.path / "project")
    assert_only_this_holds_now(home, [])


def test_a_wing_that_is_deleted_ends_now(home):
    edit_a_year_ahead(home)
    home.castle.wings.delete("project")
    assert_only_this_holds_now(home, [])


def test_a_file_that_was_removed_a_year_ahead_comes_back_now(home):
    edit(home, "valve one", -3_600)
    (home.path / "project/a.txt").unlink()
    with clock_off_by(YEAR_SECS):
        home.mine(home.path / "project")
    edit(home, "valve two", -7_200)
    assert_only_this_holds_now(home, ["valve two"])


def test_a_note_is_superseded_by_the_right_clock(home):
    note = home.castle.note("valve one", wing="w").drawer
    with clock_off_by(YEAR_SECS):
        second = home.castle.drawers.supersede(note.id, "valve two").replacement
    home.castle.drawers.supersede(second.id, "valve three")
    assert_only_this_holds_now(home, ["valve three"])


def test_a_file_that_is_modified_in_the_future_is_dated_now(home):
    for text in ("valve one", "valve two"):
        edit(home, text, YEAR_SECS)
        assert_only_this_holds_now(home, [text])


@pytest.mark.parametrize(("behind_secs", "modified_in_secs"), [(86_400, 0), (40 * YEAR_SECS, -40 * YEAR_SECS)])
def test_a_clock_that_is_plainly_behind_leaves_history_alone(home, behind_secs, modified_in_secs):
    edit(home, "valve one", -7_200)
    edit(home, "valve two", -3_600)
    before = spans(home)["valve one"]
    with clock_off_by(-behind_secs):
        edit(home, "valve three", modified_in_secs)
    assert spans(home)["valve one"] == before
    assert_only_this_holds_now(home, ["valve three"])
