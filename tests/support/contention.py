"""Processes that all use one palace, as hard as they can."""

import multiprocessing
import random
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import count

from memcastle import Castle
from support.prose import paragraphs, words

FILES = 30


def contend(home, processes, seconds):
    """How often each thing was done. Any error is raised, and so is anything lost."""
    folders = [home.write({}, f"folder{number % 3}") for number in range(processes)]
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        work = [pool.submit(_act, home.environ, folder, seed, seconds) for seed, folder in enumerate(folders)]
        done, notes = zip(*(each.result() for each in work), strict=True)
    castle = home.castle
    for folder in {*folders}:
        castle.mine("directory", folder)
    files = [path.read_text() for folder in {*folders} for path in folder.iterdir()]
    assert home.texts() == sorted([*files, *(text for each in notes for text in each)])
    assert {each["status"] for each in castle.audit().result["findings"]} == {"ok"}
    return sum(done, Counter())


def _act(environ, folder, seed, seconds):
    rng, done, notes, numbers = random.Random(seed), Counter(), {}, count()
    with Castle(environ=environ) as castle:

        def mine():
            (draft := folder.parent / f"draft{seed}").write_text(paragraphs(rng.random(), 5))
            draft.replace(folder / f"{rng.randrange(FILES)}.md")
            castle.mine("directory", folder)

        def note():
            text = f"note {seed} {next(numbers)} {words(rng, 20)}"
            notes[castle.note(text, wing="notes").drawer.id] = text

        def search():
            assert castle.search([*notes.values()][-1])

        def forget():
            castle.forgetting.forget(id := rng.choice([*notes]))
            del notes[id]

        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for act in (note, search, note, mine, search, forget):
                act()
                done[act.__name__] += 1
    return done, [*notes.values()]
