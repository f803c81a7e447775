"""Keep an account's OAuth tokens, and exchange them for new ones."""

import time
from dataclasses import replace

from memcastle.catalog.auth import oauth as exchanges
from memcastle.catalog.auth.accounts import Accounts
from memcastle.catalog.auth.vault import Vault
from memcastle.catalog.json_files import JsonObject
from memcastle.model.errors import SourceFailed

_EARLY_SECS = 60
_REVOKED = ("invalid_grant", "bad_refresh_token")


def keep_tokens(vault: Vault, name: str, facts: JsonObject, tokens: exchanges.Tokens) -> JsonObject:
    """Hold the vault's lock."""
    expires_at = None if tokens.lifetime is None else time.time() + tokens.lifetime
    facts = facts | {
        "scopes": tokens.scopes,
        "expires_at": expires_at,
        "renew_at": expires_at and expires_at - _EARLY_SECS,
        "renewable": bool(tokens.refresh),
    }
    refresh = {"refresh": tokens.refresh} if tokens.refresh else {}
    vault.save(name, facts, {"access": tokens.access, **refresh})
    return facts


def renew(accounts: Accounts, name: str, stale: str) -> tuple[JsonObject, str]:
    """The account's facts, and an access token to use in place of `stale`.

    One process at a time: a server that rotates refresh tokens takes a second use of one as theft.
    """
    with accounts.vault.lock():
        facts = accounts.facts(name)
        secrets = accounts.vault.secrets(facts)
        if not secrets or not accounts.stored_status(name, facts).signed_in:
            raise accounts.required(name, "it was signed out meanwhile")
        if secrets["access"] != stale or "refresh" not in secrets:
            return facts, secrets["access"]  # Another process has seen to it.
        oauth = accounts.oauth_for(accounts.server(facts.get("own_endpoint")), facts["client_id"])
        assert oauth
        form = {"client_id": oauth.client_id, "refresh_token": secrets["refresh"]}
        try:
            reply = exchanges.post(oauth.token_url, grant_type="refresh_token", **form)
            if reply.get("error") in _REVOKED:
                accounts.sign_out(name)
                raise accounts.required(name, "its sign-in was revoked or has expired")
            tokens = exchanges.tokens_in(reply, oauth)
        except (exchanges.Unreachable, SourceFailed) as error:
            raise SourceFailed(
                "credential::refresh_failed",
                f"cannot renew the sign-in: {error}",
                "Try again later; you are still signed in.",
            ) from None
        tokens = replace(tokens, refresh=tokens.refresh or secrets["refresh"])
        return keep_tokens(accounts.vault, name, facts, tokens), tokens.access
