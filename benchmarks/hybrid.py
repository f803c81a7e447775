"""Hybrid search at 100,000 drawers in a running process, beside a bare FTS5 query and one embedding."""

import random
import re
import time
from collections.abc import Callable
from contextlib import closing
from statistics import mean, quantiles

import apsw
import numpy

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, report
from memcastle import Castle
from memcastle.embedding.providers import open_embedder
from memcastle.model.queries import Filter
from memcastle.search.query import parse_query
from memcastle.services.opening import open_palace

QUERIES, NEIGHBOURS = 200, 10
BARE = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT 10"
PASSAGES = """SELECT lower(hex(content_hash)), v.vector FROM passages p
    JOIN vectors v ON v.row = p.vector JOIN drawers d ON d.row = p.drawer"""


def run(bench: Bench) -> None:
    corpus = write_corpus(bench.scratch / "hybrid", 1_000, 21)
    home = bench.new_home(MEMCASTLE_MINING_CHUNK_CHARS="320")
    report("drawers", bench.memcastle(home, "mine", corpus).result["created"])
    embedded = bench.memcastle(home, "embed")
    report("vectors", embedded.result["embedded"])
    report("embedding them", embedded.seconds, "s")
    text = "".join(path.read_text(encoding="utf-8") for path in sorted(corpus.rglob("*.py")))
    sentences = sorted({*re.findall(r"(?:# |\"\"\")([A-Z][a-z]+(?: [a-z]+){4,11})\.", text)})
    measure(home, random.Random(0).sample(sentences, QUERIES))


def measure(home: dict[str, str], queries: list[str]) -> None:
    with (
        Castle(environ=home) as castle,
        closing(open_palace(castle.config)) as palace,
        closing(open_embedder(castle.config)) as embedder,
        closing(apsw.Connection(str(castle.config.palace_path / "palace.db"))) as database,
    ):

        def bare(query: str) -> None:
            words = (f'"{each.words}"' for each in parse_query(query).match.optional)
            database.execute(BARE, [" OR ".join(words)]).fetchall()
            embedder.embed([query], is_query=True)

        assert castle.search("warm up").ranking == "hybrid"
        bare("warm up")
        times = [(_seconds(bare, query), _seconds(castle.search, query)) for query in queries]
        floor, hybrid = (quantiles(each, n=20)[-1] for each in zip(*times, strict=True))
        report("FTS5 and one embedding, 95th percentile", floor * 1e3, "ms")
        report("hybrid search / that", hybrid / floor, "×", at_most=3)

        hashes, vectors = zip(*database.execute(PASSAGES), strict=True)
        matrix = numpy.frombuffer(b"".join(vectors), numpy.int8).reshape(len(vectors), -1).astype("f")
        matrix /= numpy.linalg.norm(matrix, axis=1, keepdims=True)
        shares = []
        for vector in embedder.embed(queries, is_query=True):
            order = numpy.argsort(-matrix @ numpy.frombuffer(vector, numpy.int8))[:5_000]
            exact = [*dict.fromkeys(hashes[at] for at in order)][:NEIGHBOURS]
            found = palace.drawers.many(palace.vectors.nearest(embedder.space, vector, Filter(), NEIGHBOURS))
            shares.append(len({each.content_hash for each in found} & {*exact}) / NEIGHBOURS)
        report(f"share of the exact {NEIGHBOURS} nearest", mean(shares), at_least=0.95)


def _seconds(act: Callable[[str], object], query: str) -> float:
    began = time.perf_counter()
    act(query)
    return time.perf_counter() - began
