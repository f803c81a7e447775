import errno
import queue
import shutil
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from watchdog.observers import Observer

from memcastle.automation.watch import Watch
from memcastle.automation.watched_files import WatchedFiles
from memcastle.catalog.catalog import Catalog
from support.daemon import eventually


def watch(home, folder):
    castle = home.castle
    castle.miners.set("m", source="directory", locator=str(folder))
    castle.triggers.set("t", miner="m", type="watch", settings={"debounce": "100ms"}, enabled=True)
    return castle


def test_a_vanished_folder_stops_only_its_own_trigger_and_is_taken_up_again(home, steps, daemon):
    castle = watch(home, folder := home.write({"a.txt": "the first"}))
    for type in ("poll", "schedule"):
        castle.miners.set(type, source="steps", locator=type)
        castle.triggers.set(type, miner=type, type=type, settings={"every": "1s"}, enabled=True)
    daemon()
    eventually(lambda: castle.search("first"))
    shutil.rmtree(folder)
    eventually(lambda: "does not exist" in (castle.triggers.get("t").reason or ""))
    steps.total = 4
    eventually(lambda: {*steps.texts("poll", "schedule")} <= {*home.texts()})
    home.write({"b.txt": "the second"})
    eventually(lambda: castle.search("second"))
    assert eventually(lambda: castle.triggers.get("t").status == "active")


@pytest.mark.parametrize(
    ("path", "matters"),
    [
        ("notes/a.md", True),
        (".gitignore", True),
        (".github/ci.yml", True),
        ("debug.log", False),
        ("node_modules/a/b.js", False),
        (".git/index", False),
        ("notes/.a.md.swp", False),
        ("palace/palace.db-wal", False),
    ],
)
def test_a_watch_is_deaf_to_ignored_files_and_to_the_palace(home, path, matters):
    folder = home.write({".gitignore": "*.log", path: "*.log"})
    home.environ["MEMCASTLE_PALACE_PATH"] = str(folder / "palace")
    catalog = Catalog(home.castle.config)
    declared = catalog.get("directory").manifest.triggers["watch"]
    watched = WatchedFiles([str(folder)], True, declared, catalog.config)
    assert watched.matters(str(folder / path), is_folder=False) == matters


@pytest.mark.parametrize("source", ["directory", "markdown"])
def test_a_source_mines_nothing_that_its_watch_is_deaf_to(home, source):
    manifest = Path(__file__).parents[2] / "sources" / source / "memcastle-source.toml"
    patterns = tomllib.loads(manifest.read_text())["triggers"]["watch"]["ignore"]
    names = [each.replace("*", "x") for each in patterns if not each.startswith("!")]
    files = {name + "a.md" * name.endswith("/"): "# unheard" for name in names}
    home.castle.sources.enable(source)
    home.mine(source, home.write(files | {"a.md": "heard"}))
    assert home.texts() == ["heard"]


def test_it_polls_where_the_system_has_no_more_watches(home, monkeypatch):
    class Exhausted(Observer):
        def schedule(self, *_, **__):
            raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr("memcastle.automation.watch.Observer", Exhausted)
    config, fired, said = watch(home, home.write({})).config, queue.Queue(), []
    trigger, catalog = config.automation.triggers["t"], Catalog(config)
    with closing(Watch(trigger, catalog, lambda: fired.put(1), said.append)):
        assert fired.get(timeout=30)
        home.write({"a.txt": "new"})
        assert fired.get(timeout=30)
    assert "polling" in said[-1]
