"""The real server that a project's source is run or recorded against."""

from memcastle.catalog.auth.accounts import check_secret
from memcastle.config.config import Config
from memcastle.model.errors import InvalidInput, invalid
from memcastle.sandbox.grants import Credential, HttpGrant
from memcastle_registry.manifest import Manifest
from memcastle_registry.urls import check_base_url


def live_grant(manifest: Manifest, config: Config, endpoint: str | None, from_env: str | None) -> HttpGrant | None:
    """A project gets no stored credential, whatever its name: only the variable that is named."""
    if (asked := manifest.permissions.http) is None:
        return None
    try:
        moved = check_base_url(endpoint) if endpoint is not None else config.endpoint(manifest.source.name)
    except ValueError as error:
        raise invalid(f"the endpoint {error}", "Give the base URL of the server's API.") from None
    if not (moved or asked.base_url or asked.hosts):
        raise InvalidInput(
            "source::endpoint_required", "the manifest has no base URL", "Name the server with --endpoint URL."
        )
    credential = None
    if from_env and asked.auth:
        credential = Credential(asked.auth, check_secret(config.environ.get(from_env, ""), asked.auth, "that variable"))
    elif manifest.must_sign_in:
        raise InvalidInput(
            "credential::required",
            f"{manifest.source.name} needs a credential",
            "Put it in a variable, and name that with --from-env VAR.",
        )
    return HttpGrant(moved or asked.base_url, tuple(asked.hosts), tuple(asked.methods), bool(moved), credential)
