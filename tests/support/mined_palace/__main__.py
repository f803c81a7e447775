"""Make a release's mined palaces with the memcastle that is imported.

    python -m support.mined_palace VERSION HOME

HOME is a folder that does not exist yet. The palaces remember its path, so give a neutral one.
"""

import gzip
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from support.home import Home
from support.mined_palace.origins import FORGOTTEN_DOCUMENTS, FORGOTTEN_PART, REPOSITORY, TOKEN, origins_for
from support.mined_palace.restoring import DATA_FOLDER
from support.postgres import Cluster
from support.promises.records import RELEASED


def fill(home):
    """Sign in, mine, embed, forget some of it, and queue a job."""
    with origins_for(home):
        castle = home.castle
        castle.migrate()
        for source in ("claude", "codex", "github"):
            castle.sources.enable(source)
        castle.auth.with_token("github", TOKEN)
        castle.mine("claude")
        castle.mine("codex")
        castle.mine("github", REPOSITORY)
        castle.embed()

        for word in [*FORGOTTEN_DOCUMENTS, FORGOTTEN_PART]:
            (hit,) = castle.search(word, ranking="lexical")
            castle.forgetting.forget(hit.drawer.id, document=word in FORGOTTEN_DOCUMENTS)
        castle.mine("github", REPOSITORY, detach=True)
    home.close()


def save_export(home, path):
    records = home.castle.export(include_historical=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    home.close()


def save_files(home, names, path):
    """Pack files or folders of memcastle's data folder, with their permissions."""

    def without_locks(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if "lock" in member.name else member

    with tarfile.open(path, "w:gz") as archive:
        for name in names:
            archive.add(home.path / DATA_FOLDER / name, name, filter=without_locks)


def save_database(url, path):
    """Dump the tables and their rows, those of the queue too, as SQL that needs no `psql`."""
    command = ["pg_dump", "--no-owner", "--no-privileges", "--no-comments", "--inserts", url]
    dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    # These are commands of `psql`, and a setting that older servers lack.
    dump = re.sub(r"(?m)^(\\(un)?restrict |SET transaction_timeout).*\n", "", dump)
    path.write_bytes(gzip.compress(dump.encode()))


@contextmanager
def new_home(path, cache):
    home = Home(path, cache)  # It refuses a folder that exists, so only what was made here is removed.
    try:
        yield home
    finally:
        home.close()
        shutil.rmtree(path)


def main(version, home_path):
    folder = RELEASED / version / "mined"
    if folder.exists():
        sys.exit(f"{version} has its palaces already, and a release's record never changes.")
    folder.mkdir(parents=True)

    with tempfile.TemporaryDirectory() as cache:
        with new_home(Path(home_path), cache) as home:
            fill(home)
            save_export(home, folder / "sqlite-export.jsonl")
            save_files(home, ["default"], folder / "sqlite.tar.gz")
            save_files(home, ["credentials", "sources"], folder / "machine.tar.gz")

        with closing(Cluster()) as cluster, new_home(Path(home_path), cache) as home:
            url = cluster.new_database()
            home.environ["MEMCASTLE_STORE_URL"] = url
            fill(home)
            save_export(home, folder / "postgres-export.jsonl")
            save_database(url, folder / "postgres.sql.gz")


if __name__ == "__main__":
    main(*sys.argv[1:])
