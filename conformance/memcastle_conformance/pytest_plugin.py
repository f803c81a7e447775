"""The pytest plugin, which collects each `memcastle-source.toml` as a file with one test for each check.

pytest loads it at every start, in every project that has memcastle installed. So the suite is imported
only once a manifest has been found.
"""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from memcastle_conformance.reports import Report


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Collect a file if it is a source's manifest."""
    if file_path.name != "memcastle-source.toml":
        return None
    return SourceFile.from_parent(parent, path=file_path)


class SourceFile(pytest.File):
    """A source's manifest. The suite runs once for it, and its tests share the report."""

    def collect(self) -> Iterator[pytest.Item]:
        from memcastle_conformance.checks import CHECKS

        return (CheckItem.from_parent(self, name=check.name) for check in CHECKS)

    @cached_property
    def report(self) -> "Report | str":
        """Run the suite and return its report, or the message of the error that kept it from running."""
        from memcastle.model.errors import MemcastleError
        from memcastle_conformance.suite import check_source

        try:
            report = check_source(self.path.parent)
        except MemcastleError as error:
            return f"{error.message}\n{error.help}"
        for warning in report.warnings:
            self.warn(pytest.PytestWarning(warning))
        return report


class CheckItem(pytest.Item):
    """The test that stands for one check, over all of the source's cases."""

    def runtest(self) -> None:
        assert isinstance(self.parent, SourceFile)
        report = self.parent.report
        if isinstance(report, str):
            pytest.fail(report, pytrace=False)
        outcome = report.by_check()[self.name]
        if outcome.status == "failed":
            pytest.fail(outcome.explanation(), pytrace=False)
        # The test that failed may not be among those selected, and a skip would then end in success.
        blocked_cases = {other.case for other in report.outcomes if other.check == self.name and other.blocked}
        for other in report.outcomes:
            if other.status == "failed" and other.case in blocked_cases:
                pytest.fail(f"It could not run, since `{other.check}` failed. {other.explanation()}", pytrace=False)
        if outcome.status == "skipped":
            pytest.skip(outcome.detail)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"conformance: {self.name}"
