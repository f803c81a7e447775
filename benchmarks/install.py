"""Installing a signed Python source from a registry in a folder, beside `source list`."""

import json

from benchmarks.harness import Bench, compare
from support.home import source_files

ROUNDS = 9


def run(bench: Bench) -> None:
    (project := bench.scratch / "demo").mkdir()
    for name, text in source_files(manifest='[permissions.filesystem]\nread = ["locator"]').items():
        (project / name).write_text(text)
    author, key, site = bench.new_home(), bench.scratch / "key", bench.scratch / "site"
    public = json.loads(bench.memcastle(author, "source", "keygen", key, "--json").output)["public_key"]
    bench.memcastle(author, "source", "package", project)
    bench.memcastle(author, "source", "index", *project.glob("dist/*.tar.gz"), "--output", site, "--sign", key)
    lists, installs, again = [], [], []
    for _ in range(ROUNDS):
        bench.memcastle(home := bench.new_home(), "registry", "add", site, "--key", public)
        lists.append(bench.memcastle(home, "source", "list").seconds)
        installs.append(bench.memcastle(home, "source", "install", "demo", "--yes").seconds)
        again.append(bench.memcastle(home, "source", "install", "demo", "--yes").seconds)
    compare("source install / source list", installs, lists, at_most=2)
    compare("the same over an installed version, test-loaded", again, lists, at_most=2)
