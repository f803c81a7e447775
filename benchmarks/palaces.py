"""Hand out fresh copies of one palace, in SQLite or in PostgreSQL, so that each round starts from the same state."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.harness import Bench, palace_file, skip
from benchmarks.large_palace import fill
from memcastle import Castle
from support.postgres import HOW_TO_GET_ONE, Cluster, cluster_if_any


class Backend(NamedTuple):
    name: str
    cluster: Cluster | None = None


def each_backend() -> Iterator[Backend]:
    """Yield SQLite, and then PostgreSQL if a server can be had. That syncs its commits too."""
    yield Backend("SQLite")
    with cluster_if_any(durable=True) as cluster:
        if cluster is None:
            skip(HOW_TO_GET_ONE)
        else:
            yield Backend("PostgreSQL", cluster)


class Palaces:
    """A palace of about so many drawers, which is filled once and then copied."""

    def __init__(self, bench: Bench, backend: Backend, drawers: int) -> None:
        self._bench = bench
        self._cluster = backend.cluster
        self._original = self._new_home()
        with Castle(environ=self._original) as castle:
            castle.migrate()
            if drawers:
                fill(castle, drawers)
        if self._cluster:
            self._cluster.execute("VACUUM ANALYZE", self._original["MEMCASTLE_STORE_URL"])

    @contextmanager
    def copy(self) -> Iterator[dict[str, str]]:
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

    def _new_home(self, options: str = "") -> dict[str, str]:
        if self._cluster:
            return self._bench.new_home(MEMCASTLE_STORE_URL=self._cluster.new_database(options))
        return self._bench.new_home()


def _database_of(home: dict[str, str]) -> str:
    return home["MEMCASTLE_STORE_URL"].rpartition("/")[2]
