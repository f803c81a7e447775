"""Seeded damage to files: to their structure, where they have one, or else to their bytes."""

import json
import os
import random
import re

from memcastle import MemcastleError
from memcastle_registry.errors import PackageError

ROUNDS = int(os.environ.get("MEMCASTLE_TEST_FUZZ", "1"))
"""Multiplies the work of every fuzz test."""

ODD_VALUES = [None, True, 0, -1, 1.5, 10**30, 1e308, "", " ", "\0", "a\ud800", "../x", "é" * 3_000]
ODD_VALUES += ["0000-00-00T00:00:00Z", [], {}, [None], [[]], [{}], ["a"], {"type": []}, {"text": 1}]
ODD_BYTES = [b"\0", b"\xff", b"\n", b"\r", b'"', b"{", b"---\n", b"\xef\xbb\xbf", b": ", b"= "]
ODD_BYTES += [b"[" * 3_000, b"9" * 5_000]
ODD_SCALARS = b"""[] {} 1 -1 true nan inf null ~ *a &a !!binary 2026-13-45 0001-01-01T00:00:00+23:59
    [[1]] {a=1} '' [{}]""".split()
_SCALAR = re.compile(rb"(?m)(?<=[:=] ).+$")


def mutated_value(value, rng):
    """With one part replaced, dropped or doubled."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.12:
        return rng.choice(ODD_VALUES)
    copy, key = value.copy(), rng.choice([*value] if isinstance(value, dict) else range(len(value)))
    if (choice := rng.random()) < 0.08:
        del copy[key]
    elif choice < 0.12 and isinstance(copy, list):
        copy.append(copy[key])
    else:
        copy[key] = mutated_value(copy[key], rng)
    return copy


def mutated(data, rng):
    if rng.random() < 0.85:
        for parts in ([data], data.splitlines()):
            try:
                at = rng.randrange(len(parts))
                parts[at] = json.dumps(mutated_value(json.loads(parts[at]), rng)).encode()
                return b"\n".join(parts) + b"\n"
            except (ValueError, RecursionError):
                continue
        if scalars := [*_SCALAR.finditer(data)]:  # TOML, or frontmatter.
            start, end = rng.choice(scalars).span()
            return data[:start] + rng.choice(ODD_SCALARS) + data[end:]
    start = rng.randint(0, len(data))
    end = rng.choice([start, start + 1, start + rng.randint(1, 40), len(data)])
    return data[:start] + rng.choice([b"", rng.randbytes(1), *ODD_BYTES]) + data[end:]


def overwritten(data, rng):
    """For a binary format: with a few bytes changed in place, so that offsets still fit, or else cut short."""
    start = rng.randint(0, len(data))
    if rng.random() < 0.1:
        return data[:start]
    patch = rng.choice([b"\0", b"\xff", b"\x80", b"\x7f\xff\xff\xff", b"\xff" * 9, bytes(8), rng.randbytes(1)])
    return data[:start] + patch + data[start + len(patch) :]


def stuttered(data, rng):
    """For prose and markup: with a short piece repeated, up to thousands of times, or moved, or damaged."""
    start = rng.randint(0, len(data))
    piece = data[start : start + rng.randint(1, 12)]
    if rng.random() < 0.25:
        return mutated(data, rng)
    at = rng.choice([start, rng.randint(0, len(data))])
    return data[:at] + piece * rng.choice([1, 2, 40, 2_000]) + data[at:]


def mutants(seeds, number, mutate=mutated):
    """Yield damaged copies of the seeds: `number` of them, unless the fuzzing is to be longer."""
    for seed in range(number * ROUNDS):
        rng = random.Random(seed)
        data = rng.choice(seeds)
        for _ in range(rng.randint(1, 2)):
            data = mutate(data, rng)
        yield data


def assert_answers_and_refuses(parse, inputs):
    """Each input gets an answer or a coded error with a way out, and both happen."""
    outcomes = set()
    for data in inputs:
        try:
            parse(data)
            outcomes.add("answered")
        except (PackageError, MemcastleError) as error:
            outcomes.add("refused" if error.help and "internal" not in error.code else error.code)
    assert outcomes == {"answered", "refused"}
