"""`memcastle-index.json`: the static list of what a registry offers."""

import json
from collections.abc import Callable, Sequence
from typing import Annotated, Self, TypeVar

from pydantic import Field, ValidationError, model_validator

from memcastle_registry.errors import PackageError
from memcastle_registry.fields import Contract, Line, Requirement, SourceName, VersionText, matching
from memcastle_registry.models import Signature, Strict
from memcastle_registry.tomltext import explain
from memcastle_registry.versions import Version

INDEX_BYTES = 4 << 20

_VERSIONS_IN_HELP = 10

Sha256 = Annotated[str, matching(r"[0-9a-f]{64}", "64 lower-case hexadecimal digits")]
Repository = Annotated[str, matching(r"[\w-]+/(?!\.+$)[\w.-]+", "owner/name")]
_Model = TypeVar("_Model", bound=Strict)


class Release(Strict):
    """One version of a source: where its archive is, and how to verify it."""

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
        """The parsed version, by which releases sort."""
        return Version.parse(self.version)


class Listing(Strict):
    """One source in an index, with either its versions or the GitHub repository whose releases hold them."""

    name: SourceName
    description: Line
    license: Line | None = None
    homepage: Line | None = None
    versions: list[Release] | None = None
    repository: Repository | None = None

    @model_validator(mode="after")
    def _has_releases(self) -> Self:
        if (self.versions is None) == (self.repository is None):
            raise ValueError("needs one of `versions` and `repository`")
        check_unique([release.version for release in self.versions or ()])
        return self


class Index(Strict):
    """The sources that a registry offers."""

    format: int = Field(default=1, ge=1, le=1)
    name: Line | None = None
    sources: list[Listing] = []

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        check_unique([listing.name for listing in self.sources])
        return self

    @property
    def listings(self) -> Sequence[Listing]:
        """Its sources, under the name that a catalogue of plugins shares."""
        return self.sources

    def find(self, name: str) -> Listing | None:
        """Return the listing of the source with that name, if there is one."""
        return next((listing for listing in self.sources if listing.name == name), None)


def check_unique(words: list[str]) -> None:
    """Raise `ValueError` if a word stands twice."""
    if len(set(words)) < len(words):
        raise ValueError("lists something twice")


def parse_index(data: bytes, where: object) -> Index:
    """Return the index in `data`, or raise if it is too large or invalid. `where` names it in errors."""
    return parse_json(Index, data, where)


def parse_json(model: type[_Model], data: bytes, where: object) -> _Model:
    """Return a registry's JSON file as an instance of `model`, or raise an error that names its first problem."""
    if len(data) > INDEX_BYTES:
        raise index_too_large(where)
    try:
        return model.model_validate(json.loads(data))
    except ValidationError as error:
        location, cause = explain(error)
        problem = f"{'.'.join(location)}: {cause}" if location else cause
    except (ValueError, RecursionError) as error:
        problem = f"it is not JSON ({error})"
    raise PackageError(
        "source::index_invalid",
        f"{where} cannot be read: {problem}",
        "Check the registry's address. If it is right, upgrade memcastle or tell its owner.",
    )


def dump_json(model: Strict) -> bytes:
    """Return a model as the bytes of a registry's JSON file, without the fields that are `None`."""
    text = json.dumps(model.model_dump(exclude_none=True), indent=2, ensure_ascii=False)
    return f"{text}\n".encode()


def index_too_large(where: object) -> PackageError:
    """Return the error for an index of more than `INDEX_BYTES`."""
    return PackageError(
        "source::index_too_large", f"{where} is larger than {INDEX_BYTES >> 20} MiB", "Check the registry's address."
    )


def choose(
    name: str, releases: Sequence[Release], wanted: str | None, misfit: Callable[[Release], str | None]
) -> Release:
    """Return the version that was asked for, even if yanked, or else the highest that can run here.

    A pre-release is chosen only where there is no release. `misfit` says why a release cannot run, if it cannot.
    """
    best_first = sorted(releases, key=lambda release: (release.order.final, release.order), reverse=True)
    if wanted:
        candidates = [release for release in best_first if release.version == wanted]
    else:
        candidates = [release for release in best_first if not release.yanked]
    if not candidates:
        listed = ", ".join(_label(release) for release in best_first[:_VERSIONS_IN_HELP])
        missing = f"version {wanted}" if wanted else "version that has not been yanked"
        raise PackageError("source::not_in_registry", f"{name} has no {missing}", f"It has: {listed or 'none'}.")
    for release in candidates:
        if not misfit(release):
            return release
    raise PackageError(
        "source::incompatible",
        f"{name} {candidates[0].version} cannot run here: {misfit(candidates[0])}",
        "Upgrade memcastle, or ask the source's author for a version that fits.",
    )


def _label(release: Release) -> str:
    return f"{release.version} (yanked)" if release.yanked else release.version
