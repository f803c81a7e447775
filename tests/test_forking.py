"""The switch of `support.forking` works. `make test` runs this with forks, and `make test-unforked` without."""

import os

import psutil


def test_the_fork_server_runs_unless_it_is_switched_off(home, daemon):
    home.json("note", "A command wrote this.")
    home.mine(home.write({"a.txt": "A sandbox read this."}))
    daemon()

    # The first fork starts the server, which then lasts as long as this process.
    children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    has_forked = any("forkserver" in " ".join(child.cmdline()) for child in children)
    is_switched_off = os.environ.get("MEMCASTLE_TEST_NO_FORK") == "1"
    assert has_forked != is_switched_off
