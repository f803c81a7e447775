"""Seeded damage to files: to their structure, where they have one, or else to their bytes."""

import json
import os
import re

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
