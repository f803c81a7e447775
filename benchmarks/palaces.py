"""Hand out fresh copies of one palace, in SQLite or in PostgreSQL, so that each round starts from the same state.

A large palace takes minutes to fill, so the benchmarks of one run share their palaces, their exports and their server.
"""

import atexit
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Bench, palace_file, skip
from benchmarks.large_palace import fill
from memcastle import Castle
from support.postgres import HOW_TO_GET_ONE, Cluster, cluster_if_any

LARGE_DRAWERS = 300_000

Home = dict[str, str]


class Backend(NamedTuple):
    name: str
    cluster: Cluster | None = None


def each_backend() -> Iterator[Backend]:
    """Yield SQLite, and then PostgreSQL if a server can be had. That syncs its commits too."""
    yield Backend("SQLite")
    cluster = _cluster()
    if cluster is None:
        skip(HOW_TO_GET_ONE)
    else:
        yield Backend("PostgreSQL", cluster)


@cache
def _cluster() -> Cluster | None:
    """Start the server, which runs until this process ends."""
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    return until_exit.enter_context(cluster_if_any(durable=True))


@cache
def export_of(bench: Bench, source: str, folder: Path) -> Path:
    """Return the export of a palace in which a source has mined this folder."""
    home = bench.new_home()
    bench.memcastle(home, "source", "enable", source)
    bench.memcastle(home, "mine", source, folder)
    export = folder.with_suffix(".jsonl")
    export.write_text(bench.memcastle(home, "export").output)
    shutil.rmtree(home["HOME"])
    return export


@cache
def palace_of(bench: Bench, backend: Backend, drawers: int) -> "Palace":
    """Return the palace of this size, and fill it if no earlier benchmark has."""
    return Palace(bench, backend, drawers)


class Palace:
    """A palace of about so many drawers, which is filled once and then copied."""

    def __init__(self, bench: Bench, backend: Backend, drawers: int) -> None:
        self._bench = bench
        self._cluster = backend.cluster
        self._original = self._new_home()
        with Castle(environ=self._original) as castle:
            castle.migrate()
            if drawers:
                fill(castle, drawers)
        if self._cluster:  # Or the server would do that in the midst of a measurement.
            self._cluster.execute("VACUUM", self._original["MEMCASTLE_STORE_URL"])

    @contextmanager
    def copy(self) -> Iterator[Home]:
        """Yield a home folder whose palace is a copy, and delete that afterwards."""
        if self._cluster:
            home = self._new_home(f"TEMPLATE {_database_of(self._original)} STRATEGY FILE_COPY")
        else:
            home = self._new_home()
            shutil.copytree(palace_file(self._original).parent, palace_file(home).parent)
        os.sync()
        yield home
        shutil.rmtree(home["HOME"])
        if self._cluster:
            self._cluster.drop_database(_database_of(home))

    def _new_home(self, options: str = "") -> Home:
        if self._cluster:
            return self._bench.new_home(MEMCASTLE_STORE_URL=self._cluster.new_database(options))
        return self._bench.new_home()


def _database_of(home: Home) -> str:
    return home["MEMCASTLE_STORE_URL"].rpartition("/")[2]
