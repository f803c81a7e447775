import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from memcastle import Castle
from support.daemon import eventually
from support.home import drawers_in, essence, fails
from support.prose import paragraphs


def test_a_database_is_used_only_once_it_is_migrated_and_racing_migrations_agree(home, postgres):
    home.environ["MEMCASTLE_STORE_URL"] = url = postgres.new_database()
    postgres.execute("CREATE TABLE jobs (theirs text)", url)
    assert home.error("note", "text")["code"] == "store::not_migrated"
    status, out, _ = home.run("migrate", "--check")
    pending = json.loads(out)["pending"]
    assert (status, pending[0]) == (1, "0001_palace")
    latest = max(int(name[:4]) for name in pending if name[:4].isdigit())
    with ThreadPoolExecutor() as pool:
        assert {each.version for each in pool.map(Castle.migrate, [home.castle for _ in range(4)])} == {latest}
    assert home.json("migrate", "--check")["pending"] == []
    (running := home.castle).note("text", wing="w")
    postgres.execute("UPDATE memcastle.facts SET value = '99' WHERE key = 'version'", url)
    with fails("palace::too_new"):
        running.note("more", wing="w")
    assert home.error("search", "text")["code"] == home.error("migrate")["code"] == "palace::too_new"


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{free}/db", "store::unreachable"),
        ("POSTGRES://127.0.0.1:{free}/db?password=hunter2", "store::unreachable"),
        ("postgresql://me:a@hunter2@127.0.0.1:{free}/db", "store::url_invalid"),
        ("postgresql://me:a/hunter2@127.0.0.1:{free}/db", "store::url_invalid"),
        ("postgresql://me:%hunter2@127.0.0.1:{free}/db", "store::url_invalid"),
        ("postgresql://me@127.0.0.1:{free}/db&password=hunter2", "store::url_invalid"),
        ("postgresql://me%3Ahunter2@127.0.0.1:{free}/db", "store::url_invalid"),
        ("postgresql://127.0.0.1:hunter2/db", "store::url_invalid"),
        ("postgresql://127.0.0.1:{free}/db?hunter2", "store::url_invalid"),
        ("mysql://me:hunter2@127.0.0.1:{free}/db", "store::unknown_backend"),
        ("host=127.0.0.1 password=hunter2", "config::invalid"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(home, url, code):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        home.environ["MEMCASTLE_STORE_URL"] = url.format(free=unheard.getsockname()[1])
        with fails(code) as caught:
            home.castle.status()
    assert "hunter2" not in str(caught.value.to_json())


def test_the_password_is_in_no_output_or_file(home, team_url, daemon):
    running = daemon("-v")
    said = [running.api.get(route).text for route in ("/config", "/status", "/doctor")]
    said += [str(home.run(*words.split())) for words in ("status", "doctor -vv", "export", "daemon install")]
    said += [running.log, str(home.files(""))]
    assert "postgresql://" in said[1]
    assert (urlsplit(team_url).password or "no password") not in "".join(said)


def test_a_missing_extension_or_driver_or_another_encoding_is_named(home, postgres):
    home.environ["MEMCASTLE_STORE_URL"] = postgres.new_database("TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    with fails("store::unsuitable"):
        home.castle.migrate()
    # Only a superuser may create the extension.
    parts = urlsplit(url := postgres.new_database())
    role = parts.path[1:]
    postgres.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'plain'; ALTER DATABASE {role} OWNER TO {role}")
    home.environ["MEMCASTLE_STORE_URL"] = f"postgresql://{role}:plain@{parts.hostname}:{parts.port}/{role}"
    with fails("store::extension_missing"):
        home.castle.migrate()
    postgres.execute("CREATE SCHEMA x; GRANT USAGE ON SCHEMA x TO public; CREATE EXTENSION vector SCHEMA x", url)
    assert home.castle.migrate().pending == []
    home.environ["PYTHONPATH"] = str(home.write({"psycopg.py": "raise ImportError"}))
    assert home.error("status")["code"] == "store::driver_missing"


@pytest.mark.slow
def test_a_mine_outlasts_restarts_of_the_server(home, postgres, team_url):
    root = home.write({f"{n // 50}/{n}.md": paragraphs(n % 40, 3) + str(n) for n in range(2200)})
    castle = home.castle
    with home.start("mine", root) as process:
        for filed in (1, 900):
            eventually(lambda filed=filed: castle.status().store.documents >= filed)
            postgres.restart()
        said = process.communicate()[1].splitlines()
        assert process.returncode == 0 and [line for line in said if not line.endswith(b"trying again")] == []
    with Castle(home.path / "undisturbed", environ=home.environ) as other:
        other.mine("directory", root)
        assert essence(home.drawers(historical=True)) == essence(drawers_in(other.export()))


def test_a_pipe_carries_a_palace_there_and_back(home, team_url):
    vault = home.write({"a.md": "see [[b]]", "b.md": "first"})
    here, back = (("--palace", home.path / name) for name in ("here", "back"))
    home.castle.sources.enable("markdown")
    home.json(*here, "mine", "markdown", vault)
    home.write({"b.md": "second"})
    home.json(*here, "mine", "markdown", vault)
    export = home.run(*here, "export", "--include-historical")[1]
    assert home.json("import", stdin=export.encode())["drawers"] == 3
    assert home.run("export", "--include-historical")[1] == export
    assert home.json(*back, "import", stdin=export.encode())["drawers"] == 3
    assert home.run(*back, "export", "--include-historical")[1] == export
    assert home.mine("markdown", vault)["documents"] == 0
    assert [hit.drawer.content for hit in home.castle.search("see", expand=True)] == ["see [[b]]", "second"]
