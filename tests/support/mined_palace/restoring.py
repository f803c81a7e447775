"""Put what a release stored into a test's home folder."""

import gzip
import tarfile

DATA_FOLDER = ".local/share/memcastle"


def restore_machine(home, release):
    """Restore the credential, and the state of the sources."""
    _unpack(release / "mined/machine.tar.gz", home)


def restore_sqlite(home, release):
    """Restore the embedded palace, and return the path of its export."""
    _unpack(release / "mined/sqlite.tar.gz", home)
    return release / "mined/sqlite-export.jsonl"


def restore_postgres(home, release, cluster):
    """Restore the palace into a new database and migrate it. Return the path of its export."""
    url = cluster.new_database()
    cluster.execute(gzip.decompress((release / "mined/postgres.sql.gz").read_bytes()).decode(), url)
    home.environ["MEMCASTLE_STORE_URL"] = url
    home.castle.migrate()
    return release / "mined/postgres-export.jsonl"


def import_export(home, release):
    """Import the embedded palace's export, and return its path."""
    path = release / "mined/sqlite-export.jsonl"
    with path.open("rb") as export:
        home.castle.import_(export)
    return path


def _unpack(path, home):
    with tarfile.open(path) as archive:
        archive.extractall(home.path / DATA_FOLDER, filter="tar")
