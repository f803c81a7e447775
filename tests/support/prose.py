"""Seeded text that is varied enough to cut and to search."""

import random

_SYLLABLES = "ka lo mi ren tu vas po shi nel dor ia quen bri zu fa ther on el".split()


def words(rng, number):
    return " ".join("".join(rng.choices(_SYLLABLES, k=rng.randint(1, 3))) for _ in range(number))


def paragraphs(seed, number):
    rng = random.Random(seed)
    lines = ("\n".join(words(rng, rng.randint(4, 14)) + "." for _ in range(rng.randint(1, 6))) for _ in range(number))
    return "\n\n".join(lines) + "\n"


def fake_key(prefix, length=36):
    """Built at run time, so that no file of the project looks as if it held a key."""
    return prefix + "".join(random.Random(prefix).choices("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=length))
