import json
from itertools import count

import pytest

from memcastle.palace.postgres import PostgresPalace
from memcastle.palace.sqlite import SqlitePalace, vectors
from memcastle_conformance.backends import BackendSuite

SMALL = """
from pathlib import Path
from memcastle.backends import SqlitePalace

def open_shelf(url, folder, machine):
    return SqlitePalace(Path(url.removeprefix("shelf://")), machine)
"""


class TestSqlite(BackendSuite):
    @pytest.fixture
    def open_backend(self, tmp_path, monkeypatch):
        monkeypatch.setattr(vectors, "FOLD_AT", 3)
        numbers = count()
        return lambda: SqlitePalace(tmp_path / str(next(numbers)), "machine")


class TestPostgres(BackendSuite):
    @pytest.fixture
    def open_backend(self, tmp_path, postgres):
        def open_one():
            (palace := PostgresPalace(postgres.new_database(), tmp_path, "machine")).migrate()
            return palace

        return open_one


def test_an_installed_backend_is_chosen_by_the_scheme_of_its_url(home):
    home.environ["MEMCASTLE_STORE_URL"] = f"shelf://{home.path}/shelf"
    assert home.error("note", "text")["code"] == "store::unknown_backend"
    files = {
        "shelf.py": SMALL,
        "shelf-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: shelf\nVersion: 1.0\n",
        "shelf-1.0.dist-info/entry_points.txt": "[memcastle.backends]\nshelf = shelf:open_shelf\n",
    }
    home.environ["PYTHONPATH"] = str(home.write(files, "site-packages"))
    home.json("mine", home.write({"a.txt": "on the shelf"}))
    assert home.json("search", "shelf")[0]["content"] == "on the shelf"
    assert json.loads(home.run("status")[1])["datastore"]["location"] == f"{home.path}/shelf"
