"""Choose the token with which a registry's sources are looked up in GitHub's releases."""

import time
from collections.abc import Callable

from memcastle.catalog.auth import servers
from memcastle.catalog.auth.accounts import Accounts, borrowing_warning
from memcastle.catalog.catalog import Catalog
from memcastle.config.config import Config

_SOURCE = "github"


def token_for_releases(config: Config, warn: Callable[[str], None]) -> str | None:
    """Return the token for `mining.github_api_url`, if there is one. The order is that of the `github` source."""
    api_url = config.settings.mining.github_api_url
    catalog = Catalog(config)
    accounts = Accounts(catalog, catalog.get(_SOURCE))
    variables = servers.token_variables(servers.GITHUB_API, api_url)

    variable = accounts.first_set(variables.overriding)
    if servers.is_github_com(api_url):
        # A token that mines another server may well be that server's, and public releases need none.
        mining = accounts.status("")
        is_used_elsewhere = mining.stored_in == f"${variable}" and not servers.is_github_com(mining.endpoint or api_url)
        return None if is_used_elsewhere else _token_in(variable, config)

    owners = accounts.stored_for(api_url)
    for name in owners:
        credential = accounts.stored_credential(name, api_url)
        if credential:
            if credential.renew and time.time() >= credential.renew_at:
                credential = credential.renew()
            return credential.secret

    variable = accounts.first_set(variables.fallback)
    if not variable and not owners:
        variable = accounts.first_set(variables.borrowed)
        if variable:
            command = f"`memcastle source auth {_SOURCE} --account NAME --endpoint {api_url}`"
            warn(borrowing_warning(variable, api_url, variables, command))
    return _token_in(variable, config)


def _token_in(variable: str | None, config: Config) -> str | None:
    """Return the token in a variable, unless it could not be sent in a header."""
    token = config.environ[variable].strip() if variable else ""
    return token if token and token.isascii() and token.isprintable() else None
