"""Semantic versions, and requirements on them in Cargo's syntax."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple, Self

_NUMBER = r"(0|[1-9][0-9]{0,17})"
_VERSION = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?")
_BOUND = re.compile(r"(>=|<=|[<>=^~]?)\s*(\d{1,18}(?:\.\d{1,18}){0,2})(\.[*xX])*(?:-[0-9A-Za-z.-]+)?")
_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}


class Version(NamedTuple):
    """Sorts as the specification says: a pre-release comes before its release."""

    release: tuple[int, int, int]
    final: bool
    pre: tuple[tuple[bool, int, str], ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _VERSION.fullmatch(text)):
            raise ValueError("must be a version such as 1.2.0")
        labels = found[4].split(".") if found[4] else []
        pre = tuple((False, int(x), "") if x.isdigit() else (True, 0, x) for x in labels)
        return cls((int(found[1]), int(found[2]), int(found[3])), not pre, pre)


def satisfies(release: tuple[int, ...], requirement: str) -> bool:
    """Raises `ValueError` for a requirement that cannot be read, whatever the release."""
    verdicts = [_within(release, bound.strip()) for bound in requirement.split(",")]
    return all(verdicts)


def _within(release: tuple[int, ...], bound: str) -> bool:
    if bound == "*":
        return True
    if not (found := _BOUND.fullmatch(bound)):
        raise ValueError("must be a requirement such as `>=0.1` or `>=0.1, <2`")
    wanted = tuple(map(int, found[2].split(".")))
    sign = found[1] or ("=" if found[3] else "^")
    if sign in _COMPARE:
        return _COMPARE[sign](release[: len(wanted)], wanted)
    leading_zeros = next((at for at, part in enumerate(wanted) if part), len(wanted))
    fixed = min(len(wanted), 2 if sign == "~" else leading_zeros + 1)
    return release >= wanted and release[:fixed] == wanted[:fixed]


def incompatibility(
    contract: str, requirement: str, host_contract: tuple[int, int], host: tuple[int, ...]
) -> str | None:
    """Why a host cannot run a source, if it cannot."""
    major, minor = map(int, contract.split(".")[:2])
    ours = ".".join(map(str, host_contract))
    if major != host_contract[0] or minor > host_contract[1]:
        return f"it needs contract {contract}, and this memcastle has {ours}"
    if not satisfies(host, requirement):
        return f"it needs memcastle {requirement}, and this is {'.'.join(map(str, host))}"
    return None
