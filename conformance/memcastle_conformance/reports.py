"""What the suite found, as values, JSON and JUnit XML."""

from dataclasses import dataclass
from typing import Any, Literal
from xml.etree import ElementTree

from memcastle.model.serial import Result
from memcastle.model.text import printable

Status = Literal["passed", "failed", "skipped"]

_PRECEDENCE = ("failed", "passed", "skipped")


@dataclass(frozen=True, slots=True)
class Outcome(Result):
    """How one check ended on one case."""

    check: str
    case: str
    status: Status
    rule: str
    detail: str = ""
    fix: str = ""
    applies: bool = True
    """False for a check that was skipped because the source does not do what it checks."""
    blocked: bool = False
    """True for a check that was skipped because another one had failed."""

    def explanation(self) -> str:
        """Return the text of a failure: the rule, how the case broke it, and the fix."""
        return f"{self.rule}.\nIn the case {self.case}: {self.detail}\nFix: {self.fix}"


@dataclass(frozen=True, slots=True)
class Report(Result):
    """The outcome of every check on every case of a source, and warnings about what was never used."""

    source: str
    outcomes: list[Outcome]
    warnings: list[str]

    @property
    def passed(self) -> bool:
        """Whether there is a case, and every case passed."""
        verdicts = self.by_case()
        return bool(verdicts) and all(verdicts.values())

    def by_check(self) -> dict[str, Outcome]:
        """Return, for each check, the outcome that speaks for all cases: a failure, else a pass, else a skip."""
        grouped: dict[str, list[Outcome]] = {}
        for outcome in self.outcomes:
            grouped.setdefault(outcome.check, []).append(outcome)
        return {check: min(outcomes, key=_rank) for check, outcomes in grouped.items()}

    def by_case(self) -> dict[str, bool]:
        """Return, for each case, whether it passed: some check ran on it, and none failed."""
        checked = {outcome.case for outcome in self.outcomes if outcome.status == "passed"}
        failed = {outcome.case for outcome in self.outcomes if outcome.status == "failed"}
        passed = checked - failed
        return {outcome.case: outcome.case in passed for outcome in self.outcomes}

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "passed": self.passed,
            "checks": {name: outcome.status for name, outcome in self.by_check().items()},
            "outcomes": [outcome.to_json() for outcome in self.outcomes],
            "warnings": self.warnings,
        }

    def to_junit(self) -> str:
        """Return the report as JUnit XML, with a test for each outcome."""
        statuses = [outcome.status for outcome in self.outcomes]
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(
            root,
            "testsuite",
            tests=str(len(statuses)),
            failures=str(statuses.count("failed")),
            skipped=str(statuses.count("skipped")),
            name=self.source,
        )
        for outcome in self.outcomes:
            classname = printable(f"{self.source}.{outcome.case}")
            test = ElementTree.SubElement(suite, "testcase", classname=classname, name=outcome.check)
            if outcome.status == "failed":
                failure = ElementTree.SubElement(test, "failure", message=outcome.rule)
                failure.text = printable(outcome.explanation())
            elif outcome.status == "skipped":
                ElementTree.SubElement(test, "skipped", message=printable(outcome.detail))
        if self.warnings:
            stderr = ElementTree.SubElement(suite, "system-err")
            stderr.text = printable("\n".join(self.warnings))
        ElementTree.indent(root)
        return ElementTree.tostring(root, encoding="unicode", xml_declaration=True)


def _rank(outcome: Outcome) -> tuple[int, bool]:
    """Sort by status and, among skips, put first one that a better case could turn into a pass."""
    return _PRECEDENCE.index(outcome.status), not outcome.applies
