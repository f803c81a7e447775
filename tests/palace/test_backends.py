from itertools import count

import pytest

from memcastle.palace.postgres import PostgresPalace
from memcastle.palace.sqlite import SqlitePalace, vectors
from memcastle_conformance.backends import BackendSuite
from support.shelf import open_shelf


class TestSqlite(BackendSuite):
    @pytest.fixture
    def open_backend(self, tmp_path, monkeypatch):
        monkeypatch.setattr(vectors, "BLOCK_ROWS", 3)
        numbers = count()
        return lambda: SqlitePalace(tmp_path / str(next(numbers)), "machine")


class TestPostgres(BackendSuite):
    @pytest.fixture
    def open_backend(self, tmp_path, postgres):
        def open_one():
            (palace := PostgresPalace(postgres.new_database(), tmp_path, "machine")).migrate()
            return palace

        return open_one


class TestVersionOne(BackendSuite):
    @pytest.fixture
    def open_backend(self, tmp_path):
        numbers = count()
        return lambda: open_shelf(f"shelf://{tmp_path}/{next(numbers)}", tmp_path, "machine")
