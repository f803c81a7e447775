"""The kinds of value that manifests, indexes and cases share, each checked as it is read."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

from memcastle_registry.urls import check_base_url, check_url
from memcastle_registry.versions import Version, satisfies

SOURCE_NAME = r"[a-z0-9]([a-z0-9-]{0,46}[a-z0-9])?"
VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"


def shaped(pattern: str, rule: str, also: str = "") -> AfterValidator:
    def check(text: str) -> str:
        if hidden := next((c for c in text if not c.isprintable() and c not in also), None):
            raise ValueError(f"has the invisible character U+{ord(hidden):04X}")
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {rule}")
        return text

    return AfterValidator(check)


def _version(text: str) -> str:
    Version.parse(text)
    return text


def _requirement(text: str) -> str:
    satisfies((0, 0, 0), text)
    return text


SourceName = Annotated[str, shaped(SOURCE_NAME, "1 to 48 of a-z, 0-9 and `-`, with no `-` at an end")]
VersionText = Annotated[str, AfterValidator(_version)]
Requirement = Annotated[str, AfterValidator(_requirement)]
Contract = Annotated[str, shaped(r"\d{1,9}\.\d{1,9}(\.\d{1,9})?", "a contract version such as 1.0")]
Line = Annotated[str, shaped(r"\S.{0,499}", "one line of up to 500 characters", "\xa0\u202f\u3000\u200c\u200d")]
Variable = Annotated[str, shaped(VARIABLE, "the name of an environment variable")]
Url = Annotated[str, AfterValidator(check_url)]
ProjectPath = Annotated[str, shaped(r"(?!/)(?!(.*/)?\.\.(/|$)).+", "a path inside the project")]
BaseUrl = Annotated[str, AfterValidator(check_base_url)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)
