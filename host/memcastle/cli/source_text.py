"""How sources read in a terminal."""

from collections.abc import Iterator, Sequence

from memcastle.catalog.entries import SignIn, SourceInfo
from memcastle.cli.text import Line, Styled, abbreviate_home, bold, bullet, dim, good, table, warn


def source_table(sources: Sequence[SourceInfo]) -> Iterator[Line]:
    rows = ((bold(each.name), state_of(each), each.version, each.origin, each.description) for each in sources)
    return table(rows, ("NAME", "STATE", "VERSION", "ORIGIN", "MINES"))


def state_of(info: SourceInfo) -> Styled:
    return {"enabled": good, "unavailable": warn}.get(info.state, dim)(info.state)


def permission_lines(allowed: Sequence[str], warnings: Sequence[str]) -> Iterator[Line]:
    yield "It may:" if allowed else "It needs no permissions."
    yield from map(bullet, allowed)
    yield from (warn(bullet(warning, "!")) for warning in warnings)


def signature_line(signed_by: str | None, trusted: bool = True) -> Line:
    if signed_by and not trusted:
        return warn(f"Signed by the key {signed_by}, which you no longer trust.")
    if signed_by:
        return good(f"Signed by the key {signed_by}, which you trust.")
    return warn("Not signed by any key that you trust: nothing shows who made it.")


def sign_in_line(status: SignIn) -> Line:
    whose = f"{status.source} ({status.account})" if status.account else status.source
    if not status.signed_in:
        return [f"{whose} is not signed in", warn(f": {status.problem}") if status.problem else "", "."]
    who = f" as {status.login}" if status.login else ""
    return [
        good(f"{whose} is signed in to {status.endpoint}{who}"),
        dim(f" (kept in {abbreviate_home(status.stored_in or '')})"),
    ]
