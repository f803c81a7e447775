"""What a release stored opens whole: a palace of notes and one source, a config file and a package."""

import gzip
import io
import json
import re

from support import reference
from support.home import drawers_in
from support.promises.records import every_release
from support.registry import agree


def holds(now, then):
    """Fields may be added."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    return now == then


def assert_whole(castle, release):
    then = [*map(json.loads, (release / "export.jsonl").read_text().splitlines())][1:-1]
    now = [each for each in castle.export(include_historical=True) if each["type"] in {old["type"] for old in then}]
    assert len(now) == len(then) and all(map(holds, now, then))
    assert [hit.drawer.content for hit in castle.search("sticks", expand=True)] == [
        "The valve sticks.",
        "The pump is new.",
    ]
    assert len(castle.drawers.history("tests/things/pump").versions) == 2
    assert {each["status"] for each in castle.audit().result["findings"]} == {"ok"}


@every_release
def test_a_palace_opens_whole(home, release):
    home.write({"palace.db": gzip.decompress((release / "palace.db.gz").read_bytes())}, home.palace)
    assert_whole(home.castle, release)
    assert home.castle.jobs.list(kind="mine")[0].status == "completed"
    assert home.castle.status().store.embedded_drawers == {"toy": len(home.drawers(historical=True))}


@every_release
def test_a_database_opens_whole(home, postgres, release):
    """Released migrations never change, so the first ones make the tables that the rows came from."""
    rows = (release / "postgres.sql").read_text()
    migrations = sorted((reference.ROOT / "host/memcastle/palace/postgres/migrations").glob("*.sql"))
    tables = [path.read_text() for path in migrations[: int(re.search(r"schema version (\d+)", rows)[1])]]
    home.environ["MEMCASTLE_STORE_URL"] = url = postgres.new_database()
    empty = "CREATE EXTENSION vector; CREATE SCHEMA memcastle; SET search_path = memcastle, public"
    postgres.execute(";\n".join([empty, *tables, rows]), url)
    home.castle.migrate()
    assert_whole(home.castle, release)
    assert home.castle.jobs.list(kind="embed")[0].status == "completed"
    assert home.castle.status().store.embedded_drawers == {"toy": len(home.drawers(historical=True))}


@every_release
def test_an_export_imports_whole(home, either_backend, release):
    home.castle.import_(io.BytesIO((release / "export.jsonl").read_bytes()))
    assert_whole(home.castle, release)


@every_release
def test_a_config_means_what_it_did(home, release):
    home.write({"config.toml": (release / "config.toml").read_bytes()}, ".config/memcastle")
    castle = home.castle
    assert "unknown_key" not in [each.check for each in castle.doctor()]
    assert [each.name for each in castle.miners.list()] == ["notes", "rocket"]
    assert [each.type for each in castle.triggers.list()] == ["watch", "schedule", "poll", "webhook"]
    assert castle.config.settings.mining.chunk_chars == 4_000


@every_release
def test_a_signed_package_installs_and_runs(home, release):
    castle = home.castle
    castle.registries.add(str(release / "registry"), keys=[(release / "key.pub").read_text().strip()])
    castle.packages.install("demo", consent=agree, enable=True)
    assert castle.mine("demo").result["documents"] == 3
    assert "The valve sticks." in [each["content"] for each in drawers_in(castle.export())]
