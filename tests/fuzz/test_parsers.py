"""Whatever they are given, our parsers answer or refuse with a code."""

import gzip
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle import Castle, InvalidInput, MemcastleError, Observer
from memcastle.catalog.catalog import Catalog
from memcastle.catalog.requests import make_request
from memcastle.config.load import load_config
from memcastle.wording.run_words import place_and_options
from memcastle_registry.archive import unpack
from memcastle_registry.index import choose, parse_index
from memcastle_registry.manifest import parse_manifest
from support.home import source_files
from support.mutation import ROUNDS, assert_answers_and_refuses, mutants
from support.registry import archive_of

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests/released/0.1"
MANIFESTS = [path.read_bytes() for path in sorted(ROOT.glob("sources/*/memcastle-source.toml"))]


def test_manifests():
    assert_answers_and_refuses(parse_manifest, mutants(MANIFESTS, 600))


def test_archives():
    packed = archive_of(source_files() | {f"{'long' * 30}/é.py": ""})
    tars = [gzip.decompress(packed).rstrip(b"\0") + bytes(1_536)]
    inputs = [packed, *mutants([packed], 100), *map(gzip.compress, mutants(tars, 600))]
    assert_answers_and_refuses(lambda data: unpack(data, "archive"), inputs)


def test_indexes(publisher):
    for version in ("1.0.0", "1.1.0"):
        publisher.publish(version)

    def parse(data):
        for listing in parse_index(data, "index").sources:
            choose(listing.name, listing.versions, None, lambda _: None)

    assert_answers_and_refuses(parse, mutants([publisher.index.read_bytes()], 600))


def test_configs(home):
    def parse(data):
        assert load_config(home.write({"c.toml": data}) / "c.toml", None, home.environ).automation

    assert_answers_and_refuses(parse, mutants([(RELEASED / "config.toml").read_bytes()], 500))


def test_exports(home, either_backend):
    castle, export = home.castle, (RELEASED / "export.jsonl").read_bytes()

    def parse(data):
        with Castle(home.path / str(hash(data)), environ=home.environ) as empty:
            for each in (empty, castle):
                each.import_(io.BytesIO(data))
                json.dumps([*each.export(include_historical=True)], allow_nan=False)
                each.search("valve", include_historical=True, expand=True, where={"a": "b"})
                each.sources.mined()

    assert_answers_and_refuses(parse, mutants([export], 80))


TEXTS = st.text() | st.text("\"“'*^:-(){}+\\ aAé_.語\0\ud800\u0301ﬁİ")


def test_queries(home, either_backend):
    (castle := home.castle).note("a é_a 語語 fi İ", wing="w")

    @settings(max_examples=150 * ROUNDS)
    @given(TEXTS, st.dictionaries(TEXTS, TEXTS, max_size=1))
    def search(query, where):
        with suppress(InvalidInput):
            for hit in (*castle.search(query), *castle.search("a", where=where)):
                assert all(0 <= start < end <= len(hit.snippet) for start, end in hit.highlights)

    search()


@pytest.mark.parametrize("source", ["directory", "github", "claude"])
def test_options(home, source):
    config = home.castle.config
    manifest = Catalog(config).get(source).manifest
    values = TEXTS | st.from_regex(r"\d{1,5}([-/.]\d{1,2}){0,2}(T\d\d:\d\d([+-]\d\d:\d\d)?)?", fullmatch=True)

    @settings(max_examples=100 * ROUNDS)
    @given(st.lists(st.tuples(st.sampled_from([*manifest.options]) | TEXTS, values).map("=".join), max_size=2))
    def read(words):
        with suppress(MemcastleError):
            _, options = place_and_options(words, "mine")
            request = make_request(manifest, str(home.write({})), options, config, "machine", Observer())
            assert request.options.keys() == options.keys()
            json.dumps(request.options, ensure_ascii=False).encode()

    read()
