"""Install the backend of version 1 as a package, and keep a home's palace in it."""

from pathlib import Path

_PACKAGE = {
    "shelf.py": (Path(__file__).parent / "shelf.py").read_text(),
    "shelf-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: shelf\nVersion: 1.0\n",
    "shelf-1.0.dist-info/entry_points.txt": "[memcastle.backends]\nshelf = shelf:open_shelf\n",
}


def use_shelf(home, monkeypatch):
    """Both this process and the commands that `home` starts will find it."""
    site_packages = home.write(_PACKAGE, "site-packages")
    monkeypatch.syspath_prepend(site_packages)
    home.environ["PYTHONPATH"] = str(site_packages)
    home.environ["MEMCASTLE_STORE_URL"] = f"shelf://{home.path}/shelf"
