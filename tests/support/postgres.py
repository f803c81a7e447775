"""A throwaway PostgreSQL cluster on loopback, or the server that the environment names."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

PASSWORD = "correct-horse-battery"
HOW_TO_GET_ONE = (
    "no PostgreSQL with pgvector: put its `initdb` and `pg_ctl` on PATH (conda-forge has `postgresql` and "
    "`pgvector`), or set MEMCASTLE_TEST_POSTGRES_URL to a superuser's URL"
)


@contextmanager
def cluster_if_any(**settings):
    """`None` without a server, or with one that lacks pgvector."""
    if not (os.environ.get("MEMCASTLE_TEST_POSTGRES_URL") or shutil.which("initdb")):
        yield None
        return
    with closing(Cluster(**settings)) as cluster:
        yield cluster if cluster.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'") else None


class Cluster:
    def __init__(self, *, durable=False):
        self.url, self._folder, self._made = os.environ.get("MEMCASTLE_TEST_POSTGRES_URL"), None, []
        if self.url:
            return
        self._folder = Path(tempfile.mkdtemp(prefix="memcastle-postgres-"))
        self._user = {"user": "nobody"} if os.getuid() == 0 else {}  # It refuses to run as root.
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, "nobody")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self._run("initdb", *"-U tester -A password --pwfile password -E UTF8 --no-locale -N".split())
        settings = f"port={port}\nlisten_addresses='127.0.0.1'\nunix_socket_directories=''\nfsync={durable}\n"
        with (self._folder / "data/postgresql.conf").open("a") as file:
            file.write(settings)
        self.url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}/postgres"
        self._control("start")

    def _run(self, *words):
        more = {"cwd": self._folder, "capture_output": True, "text": True, **self._user}
        done = subprocess.run([*words, "-D", "data"], **more)
        assert done.returncode == 0, done.stderr

    def _control(self, *words):
        self._run("pg_ctl", *words, "-w", "-l", "log")

    def execute(self, sql, url=None):
        with psycopg.connect(url or self.url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, options=""):
        self._made.append(name := f"test_{uuid.uuid4().hex}")
        self.execute(f"CREATE DATABASE {name} {options}")
        return urlsplit(self.url)._replace(path=f"/{name}").geturl()

    def drop_database(self, name):
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")
        self._made.remove(name)

    def restart(self):
        """As after a crash. A server that is not ours only has our connections cut."""
        if self._folder:
            self._control("restart", "-m", "immediate")
        else:
            ours = f"datname = ANY(ARRAY{self._made})"
            self.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {ours}")

    def close(self):
        if self._folder:
            self._control("stop", "-m", "immediate")
            shutil.rmtree(self._folder)
        else:
            for name in self._made:
                self.execute(f"DROP DATABASE {name} WITH (FORCE)")
