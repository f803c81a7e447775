"""Which server and which credential a run of a source gets.

A credential is bound to the base URL that it was given for, and to the installation (its `holder`)
that it was given to. If either has changed since, it is not used.
"""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlsplit

from memcastle.catalog.auth.vault import Vault
from memcastle.catalog.catalog import Catalog
from memcastle.catalog.entries import CatalogEntry, SignIn
from memcastle.catalog.json_files import JsonObject
from memcastle.config.config import Config
from memcastle.model.errors import Conflict, InvalidInput
from memcastle.model.text import did_you_mean
from memcastle.model.times import rfc3339
from memcastle.sandbox.grants import Credential, HttpGrant
from memcastle_registry.manifest import OAuth


class Accounts:
    """The default account is named by the empty string."""

    def __init__(self, catalog: Catalog, entry: CatalogEntry) -> None:
        self.entry, self.vault = entry, Vault(catalog.config, entry.name)
        self.holder = catalog.record(entry.name).get("holder", "memcastle")
        self._config, self._http = catalog.config, entry.manifest.permissions.http

    @staticmethod
    def discard(config: Config, source: str) -> None:
        if (vault := Vault(config, source)).path.exists():
            with vault.lock():
                for name in vault.accounts():
                    vault.save(name, None)

    @property
    def scheme(self) -> str | None:
        return self._http.auth if self._http else None

    def stored(self) -> dict[str, JsonObject]:
        return {name: facts for name, facts in self.vault.accounts().items() if facts.get("holder") == self.holder}

    def facts(self, name: str) -> JsonObject:
        """Empty if nothing is stored for the account."""
        return self.stored().get(name, {})

    def command(self, name: str) -> str:
        return f"`memcastle source auth {self.entry.name}{name and f' --account {name}'}`"

    def take_account(self, options: Mapping[str, str]) -> tuple[str, Mapping[str, str]]:
        """`account=` picks a stored credential. A source that declares the option sees it too, and
        until it has named accounts may use it as a mere label."""
        if not self.scheme or not (name := options.get("account")):
            return "", options
        declared, known = "account" in self.entry.manifest.options, self.stored().keys() - {""}
        if name in known:
            return name, {key: value for key, value in options.items() if declared or key != "account"}
        if declared and not known:
            return "", options
        raise Conflict(
            "credential::required",
            f"{self.entry.name} has no account {name!r}",
            f"{did_you_mean(name, known)}Make it with {self.command(name)}.",
        )

    def server(self, own_endpoint: str | None) -> HttpGrant:
        """The grant, without a credential, for an account that may have a server of its own."""
        assert self._http
        asked, moved = self._http, own_endpoint or self._config.endpoint(self.entry.name)
        return HttpGrant(moved or asked.base_url, tuple(asked.hosts), tuple(asked.methods), bool(moved))

    def no_server(self) -> InvalidInput:
        name = self.entry.name
        return InvalidInput(
            "source::endpoint_required",
            f"{name} needs the address of your server",
            f'Put {name} = "https://…" under [endpoints] in {self._config.file}, or run '
            f"`memcastle source auth {name} --account NAME --endpoint URL`.",
        )

    def oauth_for(self, server: HttpGrant, client_id: str | None) -> OAuth | None:
        if (oauth := self.entry.manifest.permissions.oauth) is None:
            return None
        changes = {"client_id": client_id or oauth.client_id}
        if oauth.follows_endpoint and server.base_url and self._http and server.base_url != self._http.base_url:
            there = urlsplit(server.base_url)
            for key in ("token_url", "authorize_url", "device_authorization_url"):
                if url := getattr(oauth, key):
                    changes[key] = urlsplit(url)._replace(scheme=there.scheme, netloc=there.netloc).geturl()
        return oauth.model_copy(update=changes)

    def statuses(self) -> list[SignIn]:
        return [*map(self.status, sorted({"", *self.stored()}))] if self.scheme else []

    def status(self, name: str) -> SignIn:
        """Of the credential that a run would get."""
        if not name and (variable := self._manifest_variable()):
            return SignIn(
                self.entry.name, None, True, self.server(None).base_url, "environment", stored_in=f"${variable}"
            )
        return self.stored_status(name, self.facts(name))

    def stored_status(self, name: str, facts: JsonObject) -> SignIn:
        server = self.server(facts.get("own_endpoint"))
        if "method" not in facts:
            return SignIn(self.entry.name, name or None, False, server.base_url)
        problem, expires_at = self._problem(facts, server), facts.get("expires_at")
        vault = "keyring" if "keyring" in facts else str(self.vault.path)
        return SignIn(
            source=self.entry.name,
            account=name or None,
            signed_in=not problem,
            endpoint=server.base_url,
            method=facts["method"],
            login=facts.get("login"),
            stored_in=f"${facts['variable']}" if "variable" in facts else vault,
            scopes=tuple(facts.get("scopes", ())),
            expires_at=expires_at and rfc3339(datetime.fromtimestamp(int(expires_at), UTC)),
            problem=problem,
        )

    def _problem(self, facts: JsonObject, server: HttpGrant) -> str | None:
        if facts["endpoint"] != server.base_url:
            return f"the credential is for {facts['endpoint']}, not for {server.base_url}"
        if facts["method"] == "oauth" and facts["app"] != fingerprint(self.oauth_for(server, facts["client_id"])):
            return "the source's sign-in settings have changed"
        if "variable" in facts and not self._config.environ.get(facts["variable"], "").strip():
            return f"{facts['variable']} is not set"
        if not facts.get("renewable") and (facts.get("expires_at") or float("inf")) < time.time():
            return "the credential has expired"
        return None

    def grant(self, name: str, warn: Callable[[str], None], secret: str | None = None) -> HttpGrant | None:
        """`secret` is used in place of what is stored."""
        if self._http is None:
            return None
        facts = self.facts(name)
        server = self.server(facts.get("own_endpoint"))
        if not (server.base_url or server.hosts):
            raise self.no_server()
        if self.scheme is None:
            return server
        if secret is not None:
            return replace(server, credential=Credential(self.scheme, secret))
        if (status := self.status(name)).signed_in:
            return replace(server, credential=self._credential(name, facts, status))
        if self.entry.manifest.must_sign_in:
            raise self.required(name, status.problem or "it needs a credential")
        if status.problem:
            warn(f"going on signed out: {status.problem}")
        return server

    def _credential(self, name: str, facts: JsonObject, status: SignIn) -> Credential:
        assert self.scheme and status.stored_in
        if status.method == "environment":
            return Credential(self.scheme, self.read_variable(status.stored_in[1:]))
        if not (access := self.vault.secrets(facts).get("access")):
            # Another process may have renewed it, and so moved it, since `facts` was read.
            with self.vault.lock():
                access = self.vault.secrets(facts := self.facts(name)).get("access")
        if not access:
            raise self.required(name, "its credential is no longer in the keyring")
        return self._usable(name, facts, access)

    def _usable(self, name: str, facts: JsonObject, access: str) -> Credential:
        assert self.scheme
        if not facts.get("renewable"):
            return Credential(self.scheme, access)
        return Credential(self.scheme, access, facts["renew_at"] or float("inf"), lambda: self._renew(name, access))

    def read_variable(self, variable: str) -> str:
        return check_secret(
            self._config.environ.get(variable, ""),
            self.scheme,
            variable if variable in self._config.environ else "that variable",
        )

    def _renew(self, name: str, stale: str) -> Credential:
        """Return a credential to use in place of the access token `stale`.

        One process renews at a time: a server that rotates refresh tokens takes a second use of one as theft.
        """
        from memcastle.catalog.auth.renewal import keep_tokens, refresh_tokens  # httpx is slow to import

        with self.vault.lock():
            facts = self.facts(name)
            secrets = self.vault.secrets(facts)
            if not secrets or not self.stored_status(name, facts).signed_in:
                raise self.required(name, "it was signed out meanwhile")
            if secrets["access"] != stale or "refresh" not in secrets:
                return self._usable(name, facts, secrets["access"])  # Another process has seen to it.
            oauth = self.oauth_for(self.server(facts.get("own_endpoint")), facts["client_id"])
            assert oauth
            tokens = refresh_tokens(oauth, secrets["refresh"])
            if tokens is None:
                self.sign_out(name)
                raise self.required(name, "its sign-in was revoked or has expired")
            facts = keep_tokens(self.vault, name, facts, tokens)
            return self._usable(name, facts, tokens.access)

    def sign_out(self, name: str) -> None:
        """Hold the vault's lock. An account keeps its server, so that it never falls back to another."""
        own = self.facts(name).get("own_endpoint")
        self.vault.save(name, {"holder": self.holder, "own_endpoint": own} if own else None)

    def _manifest_variable(self) -> str | None:
        """Only a source that comes with memcastle may name variables of its own accord."""
        named = self._http.credential_env if self._http and self.entry.provenance.is_included else []
        return next((name for name in named if self._config.environ.get(name, "").strip()), None)

    def required(self, name: str, cause: str) -> Conflict:
        return Conflict(
            "credential::required", f"{self.entry.name} cannot run: {cause}", f"Sign in with {self.command(name)}."
        )


def fingerprint(oauth: OAuth | None) -> str:
    facts = oauth and (
        oauth.client_id,
        oauth.token_url,
        oauth.authorize_url,
        oauth.device_authorization_url,
        sorted(oauth.scopes),
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def check_secret(text: str, scheme: str | None, what: str) -> str:
    secret = text.strip().lstrip("\ufeff")
    fault = None
    if not secret:
        fault = "is empty"
    elif not secret.isprintable() or (scheme != "basic" and not secret.isascii()):
        fault = "has characters that no token has"
    elif scheme == "basic" and ":" not in secret:
        fault = "is not of the form user:password"
    if fault:
        raise InvalidInput("credential::invalid", f"{what} {fault}", "Copy it again, as one line.")
    return secret
