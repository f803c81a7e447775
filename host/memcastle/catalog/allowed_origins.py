"""Keep the origins that the user lets a source reach with `memcastle source allow`, and add them to its grants.

An origin that the user agreed to for a URL that they gave is granted only to the runs that name it. One that is allowed
here is granted to every run.
"""

from urllib.parse import urlsplit

from memcastle.catalog.catalog import Catalog
from memcastle.model.errors import InvalidInput, NotFound, invalid
from memcastle.model.frozen import replace
from memcastle.sandbox.grants import Grants, HttpGrant
from memcastle.sandbox.http import addresses
from memcastle_registry.manifest import Manifest
from memcastle_registry.urls import origin_of

# Keys of a source's record.
_ALLOWED = "allowed_origins"
_PRIVATE = "private_origins"
_EVERY_LIST = (_ALLOWED, _PRIVATE, "origins", "remotes", "credential_remotes")


def checked_origin(url: str) -> str:
    """Return the origin of a URL that the user gave, or raise if no source could be allowed to reach it."""
    try:
        origin = origin_of(url.strip())
    except ValueError as error:
        raise invalid(f"the origin {error}", "Give a scheme and a host, such as https://files.example.com.") from None
    address = addresses.spelt_out(urlsplit(origin).hostname or "")
    if address and addresses.is_off_limits(address):
        raise invalid(
            f"{origin} is a link-local or special address, which no source may reach",
            "Give the server's name, or its ordinary address.",
        )
    return origin


def allow(catalog: Catalog, name: str, url: str, *, private: bool) -> None:
    """Let every run of a source reach the origin of `url`. With `private`, its name may lead to a private address."""
    if not catalog.get(name).manifest.takes_url:
        raise InvalidInput(
            "source::origins_unsupported",
            f"{name} reaches only the servers that its manifest names",
            "To move its own server, set it under [endpoints]. For any other, its author must add `user_origins`.",
        )
    origin = checked_origin(url)
    keys = (_ALLOWED, _PRIVATE) if private else (_ALLOWED,)
    with catalog.editing(name) as record:
        for key in keys:
            record[key] = sorted({*record.get(key, []), origin})


def withdraw(catalog: Catalog, name: str, url: str) -> None:
    """Take back all that the user agreed to for a source and the origin of `url`, whether here or before a run."""
    catalog.get(name)  # Raises if there is no such source.
    origin = checked_origin(url)
    with catalog.editing(name) as record:
        keys = [key for key in _EVERY_LIST if origin in record.get(key, [])]
        if not keys:
            raise NotFound(
                "source::origin_not_found",
                f"you have not allowed {name} to reach {origin}",
                f"`memcastle source show {name}` lists what it may do.",
            )
        for key in keys:
            record[key] = [other for other in record[key] if other != origin]


def add_allowed_origins(grants: Grants, manifest: Manifest, catalog: Catalog) -> Grants:
    """Return a run's grants with the origins that the user has allowed, wherever the manifest asks for the user's."""
    name = manifest.source.name
    asked = manifest.permissions

    def widened(grant: HttpGrant) -> HttpGrant:
        record = catalog.record(name)
        return replace(
            grant,
            origins=(*grant.origins, *record.get(_ALLOWED, [])),
            private_origins=tuple(record.get(_PRIVATE, [])),
            allow_command=f"memcastle source allow {name}",
        )

    if grants.http and asked.http and asked.http.user_origins:
        grants = replace(grants, http=widened(grants.http))
    if grants.git_remote and asked.git and asked.git.remote == "locator":
        grants = replace(grants, git_remote=widened(grants.git_remote))
    return grants
