"""Describe the report of `source test`, and the preview of `source run`, for a terminal."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, abbreviate_home, alarm, bad, bold, bullet, dim, good, line_width, table, warn
from memcastle.model.serial import to_json
from memcastle.model.text import count, shorten

if TYPE_CHECKING:
    from memcastle_conformance.preview import Preview
    from memcastle_conformance.reports import Outcome, Report

_FAIL = alarm("FAIL")
_MARKS = {"passed": good("pass"), "failed": _FAIL, "skipped": warn("skip")}
_DOCUMENT_FIELDS = "id uri occurred_at project tags links metadata superseded thread activity workspace".split()
_CHUNK_MARGIN = "  │ "
# Without `-v`, a preview shows only this many.
_CHUNK_LINES_SHOWN = 6
_CALLS_SHOWN = 30


def report_lines(report: "Report") -> Iterator[Line]:
    """Yield a table of the checks, the details of each failure, the verdict on each case, and the totals."""
    checks = report.by_check().values()
    yield from table(_check_row(outcome) for outcome in checks)
    for outcome in report.outcomes:
        if outcome.status == "failed":
            yield ""
            yield from _failure_lines(outcome)
    yield ""
    for warning in report.warnings:
        yield [warn("warning"), f": {warning}"]
    yield from _verdict_lines(report)
    totals: Counter[str] = Counter(outcome.status for outcome in checks)
    yield f"{report.source}: " + ", ".join(f"{totals[status]} {status}" for status in _MARKS if totals[status])


def _verdict_lines(report: "Report") -> Iterator[Line]:
    """Yield each case's verdict. The table shows the best of all cases, and would hide one that expects nothing."""
    skipped = [outcome for outcome in report.outcomes if outcome.status == "skipped"]
    without_documents = {outcome.case for outcome in skipped if outcome.check == "documents"}
    for case, passed in report.by_case().items():
        line: list[Part] = [good("PASS") if passed else _FAIL, f" {case}"]
        if passed and case in without_documents:
            line.append(warn(", but it lists no `documents` to compare with: write them with --update"))
        yield line


def _check_row(outcome: "Outcome") -> tuple[Part, Part, Part]:
    mark = _MARKS[outcome.status] if outcome.applies else dim("skip")
    explanation = dim(outcome.detail) if outcome.status == "skipped" else outcome.rule
    return mark, bold(outcome.check), explanation


def _failure_lines(outcome: "Outcome") -> Iterator[Line]:
    yield [_FAIL, " ", bold(outcome.check), f" in the case {outcome.case}. {outcome.rule}, but:"]
    for line in outcome.detail.split("\n"):
        yield ["  ", _diff_line(line)]
    yield bullet(outcome.fix, "→")


def _diff_line(line: str) -> Part:
    if line.startswith("-"):
        return bad(line)
    if line.startswith("+"):
        return good(line)
    return line


def preview_lines(preview: "Preview") -> Iterator[Line]:
    """Yield the documents that a source would file, what it skipped, its host calls, and the totals."""
    for document in preview.documents:
        yield from _document_lines(document, preview.identity["wing"])
        yield ""
    for skip in preview.skipped:
        yield [warn("skipped"), f" {abbreviate_home(skip['item'])}: {skip['reason']} {skip['detail']}".rstrip()]
    yield from _host_call_lines(preview)
    chunks = sum(len(document["chunks"]) for document in preview.documents)
    more = " There are more: raise --limit." if preview.truncated else ""
    yield f"It would file {count(len(preview.documents), 'document')} as {count(chunks, 'drawer')}.{more}"


def _host_call_lines(preview: "Preview") -> Iterator[Line]:
    """Yield a line for each call to the host. A call that was repeated at once is shown once, with a count."""
    yield bold("Host calls") if preview.calls else "It made no host call."
    counted_calls = [(call, len(list(repeats))) for call, repeats in groupby(preview.calls)]
    shown = counted_calls if terminal.verbosity else counted_calls[:_CALLS_SHOWN]
    for call, times in shown:
        line: list[Part] = [f"  {call['capability']} {call['action']} {abbreviate_home(call['target'])}"]
        if times > 1:
            line.append(f" ×{times}")
        if call["refusal"]:
            line.append(warn(f"  {call['refusal']}: {call['detail']}"))
        yield line
    if len(shown) < len(counted_calls):
        yield dim(f"  and {len(counted_calls) - len(shown):,} more; -v shows them")


def _document_lines(document: dict[str, Any], wing: str) -> Iterator[Line]:
    yield [bold(document["title"] or abbreviate_home(document["id"])), dim(f"  {wing}/{document['room']}")]
    rows = []
    for field in _DOCUMENT_FIELDS:
        value = to_json(document[field])
        if value:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            rows.append((dim(field), text))
    yield from table(rows, indent="  ")
    for number, chunk in enumerate(document["chunks"], 1):
        yield dim(f"  drawer {number}, {count(len(chunk), 'character')}")
        for line in _chunk_excerpt(chunk):
            yield [dim(_CHUNK_MARGIN), line]


def _chunk_excerpt(chunk: str) -> list[str]:
    """Return a chunk's first lines, cut to fit, or with `-v` all its lines whole."""
    lines = chunk.rstrip().split("\n")
    if terminal.verbosity:
        return lines
    width = line_width() - len(_CHUNK_MARGIN)
    excerpt = [shorten(line, width) for line in lines[:_CHUNK_LINES_SHOWN]]
    if len(lines) > _CHUNK_LINES_SHOWN:
        excerpt.append("…")
    return excerpt
