"""`memcastle-index.json`: the static list of what a registry offers."""

import json
from collections.abc import Callable, Sequence
from typing import Annotated, Self, TypeVar

from pydantic import Field, ValidationError, model_validator

from memcastle_registry.errors import PackageError
from memcastle_registry.fields import Contract, Line, Requirement, SourceName, Strict, VersionText, shaped
from memcastle_registry.keys import Signature
from memcastle_registry.tomltext import explain
from memcastle_registry.versions import Version

INDEX_FILE = "memcastle-index.json"
INDEX_BYTES = 4 << 20

Sha256 = Annotated[str, shaped(r"[0-9a-f]{64}", "64 lower-case hexadecimal digits")]
_Model = TypeVar("_Model", bound=Strict)


class Release(Strict):
    version: VersionText
    contract: Contract | None = None
    memcastle: Requirement | None = None
    url: str
    sha256: Sha256
    size: int | None = Field(default=None, ge=0)
    signature: Signature | None = None
    yanked: bool | None = None

    @property
    def order(self) -> Version:
        return Version.parse(self.version)


class Listing(Strict):
    name: SourceName
    description: Line
    license: Line | None = None
    homepage: Line | None = None
    versions: list[Release] | None = None
    repository: Annotated[str, shaped(r"[\w-]+/(?!\.+$)[\w.-]+", "owner/name")] | None = None

    @model_validator(mode="after")
    def _has_releases(self) -> Self:
        if (self.versions is None) == (self.repository is None):
            raise ValueError("needs one of `versions` and `repository`")
        _check_unique([release.version for release in self.versions or ()])
        return self


class Index(Strict):
    format: int = Field(default=1, ge=1, le=1)
    name: Line | None = None
    sources: list[Listing] = []

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        _check_unique([listing.name for listing in self.sources])
        return self

    def find(self, name: str) -> Listing | None:
        return next((listing for listing in self.sources if listing.name == name), None)


def _check_unique(words: list[str]) -> None:
    if len(set(words)) < len(words):
        raise ValueError("lists something twice")


def parse_index(data: bytes, where: object) -> Index:
    if len(data) > INDEX_BYTES:
        raise index_too_large(where)
    return parse_json(Index, data, where)


def parse_json(model: type[_Model], data: bytes, where: object) -> _Model:
    try:
        return model.model_validate(json.loads(data))
    except ValidationError as error:
        location, cause = explain(error)
        fault = f"{'.'.join(location)}: {cause}" if location else cause
    except (ValueError, RecursionError) as error:
        fault = f"it is not JSON ({error})"
    raise PackageError(
        "source::index_invalid",
        f"{where} cannot be read: {fault}",
        "Check the registry's address. If it is right, upgrade memcastle or tell its owner.",
    )


def dump_json(model: Strict) -> bytes:
    return (json.dumps(model.model_dump(exclude_none=True), indent=2, ensure_ascii=False) + "\n").encode()


def index_too_large(where: object) -> PackageError:
    return PackageError(
        "source::index_too_large", f"{where} is larger than {INDEX_BYTES >> 20} MiB", "Check the registry's address."
    )


def choose(
    name: str, releases: Sequence[Release], wanted: str | None, misfit: Callable[[Release], str | None]
) -> Release:
    """The version that was asked for, even if yanked, or else the highest that can run here.
    A pre-release is chosen only where there is no release."""
    newest_first = sorted(releases, key=lambda each: (each.order.final, each.order), reverse=True)
    candidates = [each for each in newest_first if (each.version == wanted if wanted else not each.yanked)]
    if not candidates:
        listed = ", ".join(each.version + " (yanked)" * bool(each.yanked) for each in newest_first[:10])
        missing = f"version {wanted}" if wanted else "version that has not been yanked"
        raise PackageError("source::not_in_registry", f"{name} has no {missing}", f"It has: {listed or 'none'}.")
    if fitting := next((each for each in candidates if not misfit(each)), None):
        return fitting
    raise PackageError(
        "source::incompatible",
        f"{name} {candidates[0].version} cannot run here: {misfit(candidates[0])}",
        "Upgrade memcastle, or ask the source's author for a version that fits.",
    )
