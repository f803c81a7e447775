"""What the suite found, as values, JSON and JUnit XML."""

from dataclasses import dataclass
from typing import Any, Literal

from memcastle.model.serial import Result
from memcastle.model.text import printable

Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True, slots=True)
class Outcome(Result):
    """One check on one case."""

    check: str
    case: str
    status: Status
    rule: str
    detail: str = ""
    fix: str = ""
    applies: bool = True
    """False for a check that was skipped because the source does not do what it checks."""

    def explanation(self) -> str:
        return f"{self.rule}.\nIn the case {self.case}: {self.detail}\nFix: {self.fix}"


@dataclass(frozen=True, slots=True)
class Report(Result):
    source: str
    outcomes: list[Outcome]
    warnings: list[str]

    @property
    def passed(self) -> bool:
        return all(outcome.status != "failed" for outcome in self.outcomes)

    def by_check(self) -> dict[str, Outcome]:
        """For each check, the outcome that speaks for all cases: a failure, else a pass, else a skip."""
        order = ("failed", "passed", "skipped")
        ranked = sorted(self.outcomes, key=lambda each: (order.index(each.status), not each.applies))
        return {each.check: next(best for best in ranked if best.check == each.check) for each in self.outcomes}

    def by_case(self) -> dict[str, bool]:
        failed = {each.case for each in self.outcomes if each.status == "failed"}
        return {each.case: each.case not in failed for each in self.outcomes}

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "passed": self.passed,
            "checks": {name: outcome.status for name, outcome in self.by_check().items()},
            "outcomes": [outcome.to_json() for outcome in self.outcomes],
            "warnings": self.warnings,
        }

    def to_junit(self) -> str:
        from xml.etree import ElementTree as xml

        statuses = [outcome.status for outcome in self.outcomes]
        counts = {"tests": len(statuses), "failures": statuses.count("failed"), "skipped": statuses.count("skipped")}
        suite = xml.SubElement(
            root := xml.Element("testsuites"), "testsuite", {k: str(v) for k, v in counts.items()}, name=self.source
        )
        for outcome in self.outcomes:
            test = xml.SubElement(
                suite, "testcase", classname=printable(f"{self.source}.{outcome.case}"), name=outcome.check
            )
            if outcome.status == "failed":
                xml.SubElement(test, "failure", message=outcome.rule).text = printable(outcome.explanation())
            elif outcome.status == "skipped":
                xml.SubElement(test, "skipped", message=printable(outcome.detail))
        if self.warnings:
            xml.SubElement(suite, "system-err").text = printable("\n".join(self.warnings))
        xml.indent(root)
        return xml.tostring(root, encoding="unicode", xml_declaration=True)
