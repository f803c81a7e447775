"""Fill a palace with old files, and prune it."""

import os

IN_2020 = 1_600_000_000


def old_files(home, files, under="project"):
    """Write files that were last edited in 2020, and mine them. Returns their folder."""
    folder = home.write(files, under)
    for name in files:
        os.utime(folder / name, (IN_2020, IN_2020))
    home.mine(folder)
    return folder


def prune(home, **criteria):
    pruning = home.castle.pruning
    return pruning.prune(pruning.preview(**criteria))
