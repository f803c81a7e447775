"""Whatever a user types or a drawer holds, reading it gives an answer or a coded error."""

import random
import string
from contextlib import suppress

import pytest

from memcastle import MemcastleError
from memcastle.model import times
from memcastle.model.periods import find_period, parse_boundary
from memcastle.model.redaction import redact
from memcastle.palace.sql.statement import POSTGRES_TOKEN, SQLITE_TOKEN, read_statement
from memcastle.web.markup import render_markdown
from support.bulk import add_notes
from support.mutation import assert_answers_and_refuses, mutants, stuttered

pytestmark = pytest.mark.slow

MARKDOWN = """### user · 2026-03-01T09:00:00Z
# Ada Lovelace lives in Berlin, and **works** on [Rocket](https://example.com/a "b") since 2026-03.
> - [ ] `pump.py:12` depends on acme/rocket#3 ![x](y) <b>~~no~~</b> &amp; [[note|alias]]
>   1. password = "correct-horse" and curl -u me:secret https://me:secret@example.com/?token=abc

| a | b |
|---|---|
| *c* | _d_ |

```python
def f(x): return x  # Authorization: Bearer abcdef
```
### tool · 2026-03-01T09:01:00Z
-----BEGIN PRIVATE KEY-----
"""


def texts(seeds, number):
    """Yield damaged copies of the texts. Bytes that are not UTF-8 arrive as they do from a command line."""
    for data in mutants([seed.encode() for seed in seeds], number, stuttered):
        yield data.decode(errors="surrogateescape")


def stored_texts(number):
    return [data.decode(errors="replace") for data in mutants([MARKDOWN.encode()], number, stuttered)]


def test_periods():
    seeds = [
        "180d",
        "2026-03",
        "2026-03-01T09:00+01:00",
        "3 weeks ago",
        "last month",
        "March 5, 2026",
        "9999",
        "monday",
    ]
    now = times.now()

    def parse(text):
        find_period(f"what did we do since {text}?", now)
        times.to_datetime(parse_boundary(text, "--since", now))

    assert_answers_and_refuses(parse, texts(seeds, 500))


def test_queries_with_hints_and_references(home):
    castle = home.castle
    folder = home.write({"src/pump.py": "def start_pump():\n    pass\n"})
    home.mine(folder)
    queries = ['why did "the pump" fail last week in src/pump.py:2', "acme/rocket#12 `make test` startPump issue 7"]
    references = [f"{folder}/src/pump.py:2", "src/pump.py#page=2", "https://example.com/a/issues/1#c", "a/b#1", "w/r/n"]

    def look_up(text):
        with suppress(MemcastleError):
            castle.threads.read(text)
        with suppress(MemcastleError):
            castle.forgetting.preview(text)
        castle.search(text)
        castle.search("pump", file=text, command=text, branch=text)

    assert_answers_and_refuses(look_up, texts(queries + references, 40))


@pytest.mark.parametrize("tokens", [SQLITE_TOKEN, POSTGRES_TOKEN], ids=["sqlite", "postgresql"])
def test_the_consoles_statements(tokens):
    seeds = [
        "WITH RECURSIVE a(n) AS (SELECT 1) SELECT \"n\", [n], `n`, 'it''s', $q$;$q$, E'\\'' FROM a; -- why",
        "EXPLAIN /* a /* b */ */ SELECT count(*) FROM (VALUES (1.5e3, x'00', U&'a')) AS t",
    ]
    assert_answers_and_refuses(lambda sql: read_statement(sql, tokens), texts(seeds, 200))


def test_markdown_on_a_web_page():
    for text in stored_texts(15):
        assert "<b>" not in render_markdown(text, hit_line=2)


def test_no_text_hides_a_token_after_it_from_redaction():
    token = "ghp_" + "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=36))
    for text in stored_texts(30):
        assert token not in redact(f"{text}\n{token}\n")


def test_drawers_are_extracted_from_and_read_as_threads(home):
    add_notes(home, {text[:8_000].replace("\0", "") for text in stored_texts(15)})
    castle = home.castle
    assert castle.extract().status == "completed"
    assert castle.graph.entities.list()
    for drawer in home.drawers():
        assert castle.threads.read(drawer["id"]).to_json()
