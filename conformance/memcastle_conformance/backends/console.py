"""The checks of the optional part `console`."""

from dataclasses import replace

import pytest

from memcastle.model.console import QueryLimits, QueryResult
from memcastle.model.errors import MemcastleError
from memcastle.palace.optional import CONSOLE, Console
from memcastle_conformance.backends.clerk import Clerk, WithClerk

_LIMITS = QueryLimits(seconds=60, rows=100, bytes=10_000)
_TEXTS = "SELECT content FROM palace_drawers ORDER BY content"
_ENDLESS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


class ConsoleSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def console(self, clerk: Clerk) -> Console:
        return clerk.part_or_skip(CONSOLE)

    def test_a_query_gives_current_drawers_and_says_which_limit_cut_it(self, clerk: Clerk, console: Console) -> None:
        clerk.file("a", "replaced")
        clerk.file("a", "a" * 100, "b" * 100)
        first, second = ("a" * 100,), ("b" * 100,)
        assert console.query(_TEXTS, replace(_LIMITS, rows=2)) == QueryResult(["content"], [first, second])
        assert console.query(_TEXTS, replace(_LIMITS, rows=1)) == QueryResult(["content"], [first], "rows")
        assert console.query(_TEXTS, replace(_LIMITS, bytes=199)) == QueryResult(["content"], [first], "bytes")

    def test_each_view_has_the_columns_that_it_lists(self, console: Console) -> None:
        views = console.views()
        names = ", ".join(view.name for view in views)
        result = console.query(f"SELECT * FROM {names} LIMIT 0", _LIMITS)
        assert result.columns == [column for view in views for column in view.columns]

    @pytest.mark.parametrize(
        ("sql", "seconds", "code"),
        [
            ("DELETE FROM palace_drawers", 60, "not_read_only"),
            ("SELECT 1; SELECT 2", 60, "several_statements"),
            ("SELECT * FROM nowhere", 60, "invalid"),
            (_ENDLESS, 0.05, "timeout"),
        ],
    )
    def test_a_refusal_has_its_code_and_leaves_the_palace_usable(
        self, clerk: Clerk, console: Console, sql: str, seconds: float, code: str
    ) -> None:
        clerk.note("before")
        with pytest.raises(MemcastleError) as caught:
            console.query(sql, replace(_LIMITS, seconds=seconds))
        assert caught.value.code == f"memcastle::console::{code}"
        clerk.note("after")
        assert clerk.texts() == ["after", "before"]
