"""Work out which origins a request lets a source reach, beyond those that are always its own. Nothing here does I/O."""

from typing import NamedTuple
from urllib.parse import urlsplit

from memcastle.catalog.auth.servers import is_same_server, sign_in_netloc
from memcastle.model.contract import Request
from memcastle.model.frozen import replace
from memcastle.sandbox.grants import Credential, HttpGrant
from memcastle_registry.manifest import Manifest
from memcastle_registry.urls import origin_of

_GIT_METHODS = ("GET", "POST")


class Remote(NamedTuple):
    """The origin from which a run may fetch repositories."""

    origin: str
    gets_credential: bool = False


def given_for_http(manifest: Manifest, request: Request) -> list[str]:
    """Return the origins of the URLs that the user gave, as the locator or as options."""
    http = manifest.permissions.http
    if not (http and http.user_origins):
        return []
    urls = [request.locator] if request.locator and manifest.takes_as_url(request.locator) else []
    urls += [value for key, value in request.options.items() if manifest.is_url_option(key)]
    return list(dict.fromkeys(origin_of(url) for url in urls))


def git_remote(manifest: Manifest, request: Request, server: HttpGrant | None) -> Remote | None:
    """Return where this request may fetch repositories from. `server` is the source's own, if it has one."""
    git = manifest.permissions.git
    if git is None or git.remote is None:
        return None
    if git.remote == "locator":
        if request.locator and manifest.takes_as_url(request.locator):
            return Remote(origin_of(request.locator))
        return None
    if git.option and request.options.get(git.option) != "true":
        return None

    http = manifest.permissions.http
    takes_credential = git.credential_user is not None
    if not (http and server and server.base_url) or is_same_server(server.base_url, http.base_url):
        return Remote(git.remote, takes_credential)
    if not git.follows_endpoint:
        return Remote(git.remote)  # The credential is for another server than the manifest expects.
    scheme = urlsplit(server.base_url).scheme
    return Remote(origin_of(f"{scheme}://{sign_in_netloc(server.base_url)}"), takes_credential)


def git_grant(manifest: Manifest, request: Request, server: HttpGrant | None) -> HttpGrant | None:
    """Return the grant under which the host fetches repositories for this request, if it may fetch any."""
    git = manifest.permissions.git
    remote = git_remote(manifest, request, server)
    if git is None or remote is None:
        return None
    if git.remote == "locator":
        return HttpGrant(base_url=None, methods=_GIT_METHODS, origins=(remote.origin,))
    grant = HttpGrant(base_url=remote.origin, methods=_GIT_METHODS)
    if server is None:
        return grant
    grant = replace(grant, set_by_user=server.set_by_user and git.follows_endpoint, max_wait_secs=server.max_wait_secs)
    if remote.gets_credential and git.credential_user and server.credential:
        return replace(grant, credential=_as_password(server.credential, git.credential_user))
    return grant


def _as_password(credential: Credential, user: str) -> Credential:
    """Return a credential that sends this one's secret as the password of `user`, after a renewal too."""
    if credential.scheme == "basic":
        return credential
    renew = credential.renew
    return Credential(
        scheme="basic",
        secret=f"{user}:{credential.secret}",
        renew_at=credential.renew_at,
        renew=(lambda: _as_password(renew(), user)) if renew else None,
    )
