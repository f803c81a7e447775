"""Take `docs/web.png`: the search page, on a palace that holds memcastle's own manual and some of its code."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from support.first_screen import ROOT
from support.home import Home
from support.web import Tab, Ui, launch

QUESTION = "why does each run get a child process"


def take(home):
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    home.may_fork = False
    project = home.path / "memcastle"
    for folder in ("docs", "host/memcastle/sandbox"):
        shutil.copytree(ROOT / folder, project / folder, ignore=shutil.ignore_patterns("__pycache__"))
    home.json("mine", project)
    server = Ui(home)
    try:
        with sync_playwright() as playwright:
            page = Tab(launch(playwright), server.link, viewport={"width": 1440, "height": 820}).go("search")
            page.get_by_role("searchbox").fill(QUESTION)
            page.locator("#preview #hit").wait_for()
            page.screenshot(path=ROOT / "docs/web.png")
    finally:
        server.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, closing(Home(Path(scratch, "home"), Path(scratch, "cache"))) as home:
        take(home)
