"""Semantic versions, and requirements on them in Cargo's syntax."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple, Self

_NUMBER = r"(0|[1-9][0-9]{0,17})"
_VERSION = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?")
# The groups are the operator, the numbers, and a wildcard after them.
_BOUND = re.compile(r"(>=|<=|[<>=^~]?)\s*(\d{1,18}(?:\.\d{1,18}){0,2})(\.[*xX])*(?:-[0-9A-Za-z.-]+)?")
_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}


class Version(NamedTuple):
    """A semantic version. It sorts as the specification says: a pre-release comes before its release."""

    release: tuple[int, int, int]
    final: bool
    """Whether it is a release, and not a pre-release."""
    pre: tuple[tuple[bool, int, str], ...]
    """A sort key for each label of a pre-release."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return the version that `text` spells, without its build metadata, or raise `ValueError`."""
        match = _VERSION.fullmatch(text)
        if not match:
            raise ValueError("must be a version such as 1.2.0")
        major, minor, patch, pre_release = match.groups()
        labels = pre_release.split(".") if pre_release else []
        pre = tuple(_label_order(label) for label in labels)
        return cls(release=(int(major), int(minor), int(patch)), final=not pre, pre=pre)


def _label_order(label: str) -> tuple[bool, int, str]:
    """Return the sort key of a pre-release label: numbers sort by value, and before words."""
    return (False, int(label), "") if label.isdigit() else (True, 0, label)


def satisfies(release: tuple[int, ...], requirement: str) -> bool:
    """Return whether a release meets every bound of a requirement.

    Raises `ValueError` for a requirement that cannot be read, whatever the release.
    """
    # A list, so that every bound is read even after one has failed.
    verdicts = [_within(release, bound.strip()) for bound in requirement.split(",")]
    return all(verdicts)


def _within(release: tuple[int, ...], bound: str) -> bool:
    """Return whether a release meets one bound, such as `>=0.1`, `1.*` or `^1.2`."""
    if bound == "*":
        return True
    match = _BOUND.fullmatch(bound)
    if not match:
        raise ValueError("must be a requirement such as `>=0.1` or `>=0.1, <2`")
    sign, numbers, wildcard = match.groups()
    wanted = tuple(map(int, numbers.split(".")))
    if not sign:
        sign = "=" if wildcard else "^"
    if sign in _COMPARE:
        compare = _COMPARE[sign]
        return compare(release[: len(wanted)], wanted)
    # `~` pins the major and minor numbers. `^` pins all up to the first that is not zero.
    leading_zeros = next((position for position, number in enumerate(wanted) if number), len(wanted))
    pinned = min(len(wanted), 2 if sign == "~" else leading_zeros + 1)
    return release >= wanted and release[:pinned] == wanted[:pinned]


def incompatibility(
    contract: str, requirement: str, host_contract: tuple[int, int], host: tuple[int, ...]
) -> str | None:
    """Return why a host cannot run a source, or `None` if it can."""
    major, minor = map(int, contract.split(".")[:2])
    host_major, host_minor = host_contract
    if major != host_major or minor > host_minor:
        return f"it needs contract {contract}, and this memcastle has {host_major}.{host_minor}"
    if not satisfies(host, requirement):
        return f"it needs memcastle {requirement}, and this is {'.'.join(map(str, host))}"
    return None
