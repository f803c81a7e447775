"""The short forms of the `faults` and `contention` benchmarks."""

import pytest

from support.contention import contend
from support.faults import SCENARIOS, erasing, filing, installing, migrating, moving, transferring
from support.faults.injecting import Injector, build_library, can_inject

QUICK = [
    filing.Mine,
    migrating.Upgrade,
    erasing.Forget,
    transferring.Import,
    transferring.Export,
    transferring.MarkdownExport,
    installing.ConfigEdit,
    installing.SourceUpdate,
]
# Their twins in SQLite run here, and a round in PostgreSQL takes three times as long.
ONLY_IN_THE_BENCHMARK = [
    filing.MineTranscriptsInPostgres,
    moving.MoveInPostgres,
    erasing.PruneInPostgres,
    erasing.UndoPruneInPostgres,
    transferring.ImportInPostgres,
]
SLOW = [kind for kind in SCENARIOS if kind not in QUICK + ONLY_IN_THE_BENCHMARK]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not can_inject():
        pytest.skip("injecting faults needs Linux and a C compiler")
    return build_library(tmp_path_factory.mktemp("library"))


@pytest.mark.parametrize("kind", [*QUICK, *(pytest.param(kind, marks=pytest.mark.slow) for kind in SLOW)])
def test_a_command_that_is_broken_and_run_again_ends_as_an_undisturbed_one(request, tmp_path, cache, library, kind):
    cluster = request.getfixturevalue("postgres") if kind.needs_server else None
    scenario = kind(tmp_path.resolve(), cache, Injector(library, tmp_path / "steps"), cluster)
    assert scenario.before != scenario.after
    assert any(scenario.survive(*fault) for fault in scenario.faults(seed=0)[:5])


@pytest.mark.slow
def test_processes_mine_note_forget_and_search_one_palace_at_once(home, either_backend):
    done = contend(home, processes=3, seconds=2)
    assert done.keys() == {"mine", "note", "forget", "search"}
