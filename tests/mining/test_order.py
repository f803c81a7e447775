"""A source's items take effect in the order in which it yields them, in a palace as in the conformance suite."""

import json

import pytest

from memcastle.config.load import load_config
from memcastle_conformance import check_source
from support.home import source_files

# So many skips end a page.
PAGE_BREAK = "*[Skip(str(number), 'filler') for number in range(2_000)]"


def yielding(items):
    return f"def acquire(self, run):\n    from itertools import chain\n    return {items}"


@pytest.mark.parametrize(
    ("items", "texts"),
    [
        ("[Removed('x'), Raw('x', 'new')]", ["kept", "new"]),
        ("[Raw('x', 'new'), Removed('x')]", ["kept"]),
        ("[Removed('x'), Raw('x', 'new'), Removed('x')]", ["kept"]),
    ],
)
def test_the_last_word_on_a_document_counts(home, items, texts):
    methods = yielding(f"[Raw('y', 'kept'), *{items}]")
    home.add_source(methods)
    home.mine("tested")
    assert home.texts() == texts

    folder = home.write(source_files(methods=methods) | {"fixtures/one/case.json": '{"name": "one"}'})
    check_source(folder, update=True, config=load_config(environ=home.environ))
    documents = json.loads((folder / "fixtures/one/case.json").read_text())["documents"]
    assert sorted(document["segments"][0] for document in documents) == texts


@pytest.mark.parametrize(
    "items",
    [
        "filed.only_changed([Removed('x'), Raw('x', 'text')])",
        f"chain([Removed('x'), {PAGE_BREAK}], filed.only_changed([Raw('x', 'text')]))",
    ],
    ids=["one page", "two pages"],
)
def test_a_document_that_is_removed_and_comes_back_unchanged_stays(home, items):
    home.add_source(yielding("[Raw('x', 'text')]"))
    home.mine("tested")
    home.add_source(yielding(items))
    home.mine("tested")
    assert home.texts() == ["text"]


def test_a_source_sees_the_positions_of_its_earlier_pages(home):
    home.add_source(
        f"""
        def acquire(self, run):
            saved = int(filed.positions(["log"]).get("log", "0"))
            yield from [Position("log", str(saved + 1)), {PAGE_BREAK}]
            yield Raw("seen", f"position {{filed.positions(['log']).get('log')}}")
        """
    )
    for run in (1, 2):
        home.mine("tested")
        assert home.texts() == [f"position {run}"]
