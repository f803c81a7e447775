"""How a test report and a preview read."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Styled, abbreviate_home, bold, bullet, dim, good, line_width, table, warn
from memcastle.model.serial import to_json
from memcastle.model.text import count, shorten

if TYPE_CHECKING:
    from memcastle_conformance.preview import Preview
    from memcastle_conformance.reports import Report

_FAIL = Styled("FAIL", "1;31")
_MARKS = {"passed": good("pass"), "failed": _FAIL, "skipped": warn("skip")}
_CHUNK_LINES = 6
_CALLS_SHOWN = 30


def report_lines(report: "Report") -> Iterator[Line]:
    checks = report.by_check().values()
    yield from table(
        (
            _MARKS[each.status] if each.applies else dim("skip"),
            bold(each.check),
            dim(each.detail) if each.status == "skipped" else each.rule,
        )
        for each in checks
    )
    for each in report.outcomes:
        if each.status == "failed":
            yield ""
            yield [_FAIL, " ", bold(each.check), f" in the case {each.case}. {each.rule}, but:"]
            yield from (["  ", _diff_line(line)] for line in each.detail.split("\n"))
            yield bullet(each.fix, "→")
    yield ""
    for warning in report.warnings:
        yield [warn("warning"), f": {warning}"]
    for case, passed in report.by_case().items():
        yield [good("PASS") if passed else _FAIL, f" {case}"]
    totals: Counter[str] = Counter(each.status for each in checks)
    yield f"{report.source}: " + ", ".join(f"{totals[status]} {status}" for status in _MARKS if totals[status])


def _diff_line(line: str) -> Styled | str:
    return {"-": Styled(line, "31"), "+": good(line)}.get(line[:1], line)


def preview_lines(shown: "Preview") -> Iterator[Line]:
    for document in shown.documents:
        yield from _document_lines(document, shown.identity["wing"])
        yield ""
    for skip in shown.skipped:
        yield [warn("skipped"), f" {abbreviate_home(skip['item'])}: {skip['reason']} {skip['detail']}".rstrip()]
    yield bold("Host calls") if shown.calls else "It made no host call."
    runs = [(call, len([*same])) for call, same in groupby(shown.calls)]
    for call, times in runs if terminal.verbosity else runs[:_CALLS_SHOWN]:
        refusal = warn(f"  {call['refusal']}: {call['detail']}") if call["refusal"] else ""
        yield [
            f"  {call['capability']} {call['action']} {abbreviate_home(call['target'])}",
            f" ×{times}" * (times > 1),
            refusal,
        ]
    if len(runs) > _CALLS_SHOWN and not terminal.verbosity:
        yield dim(f"  and {len(runs) - _CALLS_SHOWN:,} more; -v shows them")
    chunks = sum(len(document["chunks"]) for document in shown.documents)
    more = " There are more: raise --limit." * shown.truncated
    yield f"It would file {count(len(shown.documents), 'document')} as {count(chunks, 'drawer')}.{more}"


def _document_lines(document: dict[str, Any], wing: str) -> Iterator[Line]:
    yield [bold(document["title"] or abbreviate_home(document["id"])), dim(f"  {wing}/{document['room']}")]
    facts = {
        key: to_json(document[key])
        for key in ("id", "uri", "occurred_at", "project", "tags", "links", "metadata", "superseded")
    }
    rows = [
        (dim(key), value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for key, value in facts.items()
        if value
    ]
    yield from table(rows, indent="  ")
    for number, chunk in enumerate(document["chunks"], 1):
        yield dim(f"  drawer {number}, {count(len(chunk), 'character')}")
        lines = chunk.rstrip().split("\n")
        if not terminal.verbosity:
            lines = [shorten(line, line_width() - 4) for line in lines[:_CHUNK_LINES]] + ["…"] * (
                len(lines) > _CHUNK_LINES
            )
        yield from ([dim("  │ "), line] for line in lines)
