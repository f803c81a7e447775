"""Look at a home folder in which integrations are installed."""

import json
import os
import stat
from pathlib import Path

OWN_FOLDERS = (".local",)


def snapshot(home):
    """All that lies outside memcastle's own folders, by relative path: each folder, link, and file with its mode."""
    found = {}
    for path in home.path.rglob("*"):
        relative = path.relative_to(home.path)
        if relative.parts[0] in OWN_FOLDERS:
            continue
        if path.is_symlink():
            found[str(relative)] = Path(os.readlink(path))
        elif path.is_dir():
            found[str(relative)] = "a folder"
        else:
            found[str(relative)] = (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    return found


def launcher(home, agent):
    return home.path / ".local/share/memcastle/agents" / agent / "memcastle"


def info(home, agent):
    (found,) = (listed for listed in home.castle.integrations.list() if listed.id == agent)
    return found


def read_json(home, name):
    return json.loads((home.path / name).read_bytes())


def edit_json(home, name, change):
    """Change a file as an agent would: by reading it, and writing all of it again in a layout of its own."""
    values = read_json(home, name)
    change(values)
    (home.path / name).write_text(json.dumps(values, indent=3))
