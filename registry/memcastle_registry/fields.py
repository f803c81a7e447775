"""The kinds of value that manifests, indexes and cases share, each checked as it is read."""

import re
from typing import Annotated

from memcastle_registry.tables import After
from memcastle_registry.urls import check_base_url, check_url
from memcastle_registry.versions import Version, satisfies

SOURCE_NAME = r"[a-z0-9]([a-z0-9-]{0,46}[a-z0-9])?"
VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"

# Python does not count these as printable, but ordinary text in some languages needs them.
_SPACES_AND_JOINERS = "\xa0\u202f\u3000\u200c\u200d"


def matching(pattern: str, rule: str, also: str = "") -> After:
    """Return a validator for text that matches `pattern` and has no invisible characters but those in `also`.

    `rule` says the pattern in words, and follows "must be" in the error.
    """

    def check(text: str) -> str:
        for character in text:
            if not character.isprintable() and character not in also:
                raise ValueError(f"has the invisible character U+{ord(character):04X}")
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {rule}")
        return text

    return After(check)


def not_empty(items: list[object]) -> list[object]:
    """Return a list, or raise `ValueError` if it is empty."""
    if not items:
        raise ValueError("must have at least 1 item")
    return items


def _check_version(text: str) -> str:
    Version.parse(text)
    return text


def _check_requirement(text: str) -> str:
    satisfies((0, 0, 0), text)  # Raises if it cannot be read, whatever the release.
    return text


SourceName = Annotated[str, matching(SOURCE_NAME, "1 to 48 of a-z, 0-9 and `-`, with no `-` at an end")]
VersionText = Annotated[str, After(_check_version)]
Requirement = Annotated[str, After(_check_requirement)]
Contract = Annotated[str, matching(r"\d{1,9}\.\d{1,9}(\.\d{1,9})?", "a contract version such as 1.0")]
Line = Annotated[str, matching(r"\S.{0,499}", "one line of up to 500 characters", also=_SPACES_AND_JOINERS)]
Variable = Annotated[str, matching(VARIABLE, "the name of an environment variable")]
Url = Annotated[str, After(check_url)]
ProjectPath = Annotated[str, matching(r"(?!/)(?!(.*/)?\.\.(/|$)).+", "a path inside the project")]
BaseUrl = Annotated[str, After(check_base_url)]
