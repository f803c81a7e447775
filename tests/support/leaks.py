"""Look for the palace's text where it does not belong."""

import zipfile


def move_scratch_into(home):
    """Put the cache and the temporary folder under the home folder, where `files_with` looks."""
    home.environ["XDG_CACHE_HOME"] = str(home.path / ".cache")
    home.environ["TMPDIR"] = str(home.write({}, "tmp"))


def files_with(home, text):
    """The paths, within the home folder, of all files that have the text in their name or their bytes."""
    paths = [path for path in home.path.rglob("*") if path.is_file()]
    found = [path for path in paths if text in path.name or text.encode() in path.read_bytes()]
    return sorted(str(path.relative_to(home.path)) for path in found)


def leave_release_export(home, text):
    """Leave what the daemon of 0.1 did when it was stopped during a Markdown export. Returns that folder."""
    folder = home.write({"palace/wing/room/title.md": text}, ".cache/memcastle/tmpk3_x9a0q")
    with zipfile.ZipFile(folder / "palace.zip", "w") as archive:
        archive.writestr("wing/room/title.md", text)
    return folder
