"""With memcastle installed, pytest takes each `memcastle-source.toml` as a file of tests: one a check."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from memcastle_conformance.reports import Report


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return SourceFile.from_parent(parent, path=file_path) if file_path.name == "memcastle-source.toml" else None


class SourceFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from memcastle_conformance.checks import CHECKS

        return (CheckItem.from_parent(self, name=check.name) for check in CHECKS)

    @cached_property
    def report(self) -> "Report | str":
        """Or why there is none."""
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
    def runtest(self) -> None:
        assert isinstance(self.parent, SourceFile)
        if isinstance(report := self.parent.report, str):
            pytest.fail(report, pytrace=False)
        if (outcome := report.by_check()[self.name]).status == "failed":
            pytest.fail(outcome.explanation(), pytrace=False)
        if outcome.status == "skipped":
            pytest.skip(outcome.detail)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"conformance: {self.name}"
