"""Sources, and the registries that they are installed from."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from pydantic import Field

from memcastle.api.common import Admin, Client, answer, need_token
from memcastle.api.responses import BINARY
from memcastle.api.schemas.common import Removed
from memcastle.api.schemas.sources import AvailableUpdates, Installed, Offer, PackageUpdate, SourceInfo, Sources
from memcastle.arguments import Arguments
from memcastle.catalog.discovery import Discovery
from memcastle.catalog.offers import is_path
from memcastle.model.errors import invalid
from memcastle.services.sources.package_search import Found
from memcastle.services.sources.registries import RegistryInfo

router = APIRouter(tags=["sources"])

_NAME, _VERSION = r"^[a-z0-9][a-z0-9_-]*$", r"^[0-9][0-9A-Za-z.+-]*$"
_ARCHIVE = {"application/gzip": BINARY}


class Install(Arguments):
    name: str = Field(pattern=_NAME)
    version: str | None = Field(default=None, pattern=_VERSION)
    registry: str | None = None
    consent: str | None = None
    """The `consent_digest` of the permissions that the user agrees to."""
    enable: bool = False


class Update(Arguments):
    name: str | None = None
    consent: str | None = None


class NewRegistry(Arguments):
    location: str
    keys: list[str] = []


async def _body(request: Request) -> bytes:
    return await request.body()


@router.get("/sources", response_model=Sources)
def list_sources(castle: Client) -> Response:
    return answer({"sources": castle.sources.mined(), "adapters": castle.sources.list()})


@router.get("/sources/discovered", response_model=list[Discovery])
def discover_sources(castle: Admin) -> Response:
    """The agents' history on this machine, as `memcastle init` finds it."""
    return answer(castle.sources.discover())


@router.post(
    "/source-packages",
    response_model=Installed,
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": _ARCHIVE}},
)
def upload_package(
    castle: Admin, archive: Annotated[bytes, Depends(_body)], consent: str | None = None, enable: bool = False
) -> Response:
    return answer(castle.packages.install(archive, consent=consent, enable=enable), 201)


@router.get("/source-packages/{name}", response_model=SourceInfo)
def get_source(castle: Client, name: str) -> Response:
    return answer(castle.sources.show(name))


@router.delete("/source-packages/{name}")
def remove_source(castle: Admin, name: str) -> Removed:
    castle.packages.remove(name)
    return Removed(name)


@router.post("/source-packages/{name}/enable", response_model=SourceInfo)
def enable_source(castle: Admin, name: str) -> Response:
    return answer(castle.sources.enable(name))


@router.post("/source-packages/{name}/disable", response_model=SourceInfo)
def disable_source(castle: Admin, name: str) -> Response:
    return answer(castle.sources.disable(name))


@router.get("/source-registry/search", response_model=Found)
def search_registries(castle: Client, request: Request, q: str = "", registry: str | None = None) -> Response:
    """Naming a `registry` needs the token."""
    if registry:
        need_token(request)
    return answer(castle.packages.search(q, registry=registry))


@router.get("/source-registry/updates", response_model=AvailableUpdates)
def list_updates(castle: Client) -> Response:
    found = castle.packages.update(check=True)
    available = [each for each in found if each.status == "available"]
    return answer({"updates": available, "warnings": [each.error.message for each in found if each.error]})


@router.get("/source-registry/sources/{name}", response_model=Offer)
def preview_package(
    castle: Admin,
    name: Annotated[str, Path(pattern=_NAME)],
    version: Annotated[str | None, Query(pattern=_VERSION)] = None,
    registry: str | None = None,
) -> Response:
    """Its permissions, and the `consent_digest` that installing it takes."""
    return answer(castle.packages.offer(_target(name, version), registry=registry))


@router.post("/source-registry/install", response_model=Installed, status_code=201)
def install_package(castle: Admin, asked: Install) -> Response:
    more = asked.model_dump(exclude={"name", "version"})
    return answer(castle.packages.install(_target(asked.name, asked.version), **more), 201)


@router.post("/source-registry/update", response_model=list[PackageUpdate])
def update_packages(castle: Admin, asked: Update) -> Response:
    return answer(castle.packages.update(asked.name, consent=asked.consent))


@router.get("/registries", response_model=list[RegistryInfo])
def list_registries(castle: Client) -> Response:
    return answer(castle.registries.list())


@router.post("/registries", response_model=RegistryInfo, status_code=201)
def add_registry(castle: Admin, new: NewRegistry) -> Response:
    return answer(castle.registries.add(new.location, new.keys), 201)


@router.delete("/registries")
def remove_registry(castle: Admin, location: str) -> Removed:
    castle.registries.remove(location)
    return Removed(location)


@router.delete("/trusted-keys/{id}")
def distrust_key(castle: Admin, id: str) -> Removed:
    castle.registries.distrust(id)
    return Removed(id)


def _target(name: str, version: str | None) -> str:
    if is_path(target := f"{name}@{version}" if version else name):  # `install` would read it.
        raise invalid("that is not a version", "Give one such as 1.2.0, or leave it out.")
    return target
