"""Say what a prune would take, what it leaves, and what it has done."""

from collections.abc import Iterator

from memcastle.cli.text import Line, abbreviate_home, bold, dim, line_width, local_time, size_text, table
from memcastle.cli.wrapping import clip
from memcastle.model.ids import short_id
from memcastle.model.pruning import CopyRisk, Protection, Pruned, PruneExample, Unpruned
from memcastle.model.text import count

_EXAMPLES_SHOWN = 8
_BESIDE_AN_EXAMPLE = 34  # The columns that its date and its size take.

_PROTECTIONS: dict[Protection, str] = {
    "pinned": "pinned",
    "correction": "a correction, or corrected by hand",
    "note": "a current note or memory",
    "importance": "has an importance; only --importance-below takes it",
}

_ONLY_COPIES: dict[CopyRisk, str] = {
    "gone": "the palace holds the only copy of {drawers} whose file is gone",
    "history": "the palace holds the only copy of {drawers} of replaced or deleted text",
    "written": "the palace holds the only copy of {drawers} of replaced or deleted notes",
    "unknown": "it is unknown whether the origin still has {drawers}",
}


def preview_lines(report: Pruned) -> Iterator[Line]:
    """Yield what would go, by source and with the largest examples, and then what is protected."""
    since = f", unchanged since {local_time(report.older_than)}" if report.older_than else ""
    if not report.drawers:
        yield f"There is nothing to prune{since}."
    else:
        yield [bold(f"To prune: {_amount(report)}"), since]
        rows = [
            (name, f"{group.threads:,}", f"{group.drawers:,}", size_text(group.text_bytes))
            for name, group in report.sources.items()
        ]
        yield from table(rows, ("SOURCE", "THREADS", "DRAWERS", "TEXT"), indent="  ")
        yield ""
        yield bold("The largest")
        yield from _example_lines(report)
    if report.protected:
        yield ""
        yield bold("Protected")
        for reason, group in report.protected.items():
            example = dim(f"such as {_name(group.examples[0])}")
            yield f"  {count(group.threads, 'thread')}, {size_text(group.text_bytes)}: {_PROTECTIONS[reason]}"
            yield ["    ", example]
    if report.drawers:
        yield ""


def _example_lines(report: Pruned) -> Iterator[Line]:
    examples = [example for group in report.sources.values() for example in group.examples]
    examples.sort(key=lambda example: example.text_bytes, reverse=True)
    rows = [
        (dim(local_time(example.changed_at)), size_text(example.text_bytes), _name(example))
        for example in examples[:_EXAMPLES_SHOWN]
    ]
    return table(rows, indent="  ")


def warnings(report: Pruned) -> Iterator[str]:
    """Yield a warning for each reason why mining may not bring something back."""
    for risk, group in report.only_copies.items():
        example = group.examples[0]
        where = abbreviate_home(example.uri) if example.uri else _name(example)
        yield f"{_ONLY_COPIES[risk].format(drawers=count(group.drawers, 'drawer'))}, such as {where}"


def question(report: Pruned) -> str:
    """Return the question that goes before a prune."""
    return f"Prune {_amount(report)}?"


def result_lines(result: Pruned) -> Iterator[Line]:
    """Yield what was pruned, and by how much the palace has shrunk."""
    assert result.bytes_after is not None
    if result.drawers:
        yield f"Pruned {_amount(result)}."
    freed = result.bytes_before - result.bytes_after
    if freed > 0:
        yield f"The palace shrank by {size_text(freed)}, to {size_text(result.bytes_after)}."
    elif result.drawers:
        yield f"The palace has not shrunk, and takes {size_text(result.bytes_after)}."
    if result.spared:
        yield f"Left {count(result.spared, 'thread')} that had changed or been protected meanwhile."


def undo_lines(lifted: Unpruned, *, dry_run: bool) -> Iterator[Line]:
    """Yield how many pruned documents each source has, and how to get them back."""
    if not lifted.documents:
        yield "Nothing of that kind is pruned."
        return
    yield from table([(name, f"{number:,}") for name, number in lifted.sources.items()], ("SOURCE", "DOCUMENTS"))
    may = "Without --dry-run, the next mine could" if dry_run else "The next mine may"
    yield f"{may} file {count(lifted.documents, 'document')} again. It brings back only what the origin still has."


def _amount(report: Pruned) -> str:
    drawers = count(report.drawers, "drawer")
    return f"{drawers} of {count(report.threads, 'thread')} ({size_text(report.text_bytes)} of text)"


def _name(example: PruneExample) -> str:
    """Return what a person would know a thread by, on one line."""
    name = example.title or abbreviate_home(example.uri or "") or f"the drawer {short_id(example.drawer)}"
    return clip(" ".join(name.split()), line_width() - _BESIDE_AN_EXAMPLE)
