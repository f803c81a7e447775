"""Which server and which credential a run of a source gets.

A credential is bound to the base URL that it was given for, and to the installation (its `holder`)
that it was given to. If either has changed since, it is not used.

An account's `facts` are all that the vault records of it, such as its method, server and expiry.
"""

import hashlib
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from urllib.parse import urlsplit

from memcastle.catalog.auth import servers
from memcastle.catalog.auth.vault import Vault
from memcastle.catalog.catalog import Catalog
from memcastle.catalog.entries import CatalogEntry, SignIn
from memcastle.catalog.json_files import JsonObject
from memcastle.config.config import Config
from memcastle.model.errors import Conflict, InvalidInput
from memcastle.model.frozen import field, frozen, replace
from memcastle.model.text import did_you_mean
from memcastle.model.times import rfc3339
from memcastle.sandbox.grants import Credential, HttpGrant
from memcastle_registry.permissions import OAuth

_NEVER = float("inf")


@frozen
class KeptApp:
    """The OAuth app of a sign-in that the server has revoked. Without a `client_id`, it is the source's own."""

    client_id: str | None
    secret: str = field(repr=False)


class Accounts:
    """The accounts of one source. The default account is named by the empty string."""

    def __init__(self, catalog: Catalog, entry: CatalogEntry) -> None:
        self.entry = entry
        self.vault = Vault(catalog.config, entry.name)
        self.holder = catalog.record(entry.name).get("holder", "memcastle")
        self._config = catalog.config
        self._http = entry.manifest.permissions.http

    @staticmethod
    def discard(config: Config, source: str) -> None:
        """Delete every account of a source, with its secrets."""
        vault = Vault(config, source)
        if vault.path.exists():
            with vault.lock():
                for name in vault.accounts():
                    vault.save(name, None)

    @property
    def scheme(self) -> str | None:
        """How the source's credential is sent, or `None` if it takes none."""
        return self._http.auth if self._http else None

    def stored(self) -> dict[str, JsonObject]:
        """Return the facts of each account that was given to this installation of the source, by name."""
        return {name: facts for name, facts in self.vault.accounts().items() if facts.get("holder") == self.holder}

    def facts(self, name: str) -> JsonObject:
        """Return the facts of one account, which are empty if nothing is stored for it."""
        return self.stored().get(name, {})

    def stored_for(self, base_url: str | None) -> list[str]:
        """Return the names of the accounts whose credential was given for this server, the default one first."""
        signed_in = {name: facts for name, facts in self.stored().items() if "method" in facts}
        return sorted(name for name, facts in signed_in.items() if servers.is_same_server(facts["endpoint"], base_url))

    def command(self, name: str) -> str:
        """Return the command that signs an account in, quoted for a message."""
        account_flag = f" --account {name}" if name else ""
        app_flag = " --client-id ID" if self.needs_own_app and not self._has_kept_app(name) else ""
        return f"`memcastle source auth {self.entry.name}{account_flag}{app_flag}`"

    @property
    def needs_own_app(self) -> bool:
        """Whether the source signs in with a client secret, through an app that the user must bring."""
        oauth = self.entry.manifest.permissions.oauth
        return bool(oauth and oauth.client_auth and not oauth.client_id)

    def sign_in_help(self, name: str) -> str:
        """Return what to do when an account needs a credential. It names only a command that would take one."""
        source = self.entry.name
        if self.scheme is None:
            return (
                f"{source} takes no credential, so it reads only what is public. Check the address, or tell its author."
            )
        if self.server(self.facts(name).get("own_endpoint")).base_url is None:
            return self.no_server().help
        return f"Sign in with {self.command(name)}."

    def select_account(self, options: Mapping[str, str]) -> tuple[str, Mapping[str, str]]:
        """Return the account that a run's options pick, and the options to pass on to the source.

        `account=` picks a stored credential. A source that declares the option sees it too, and until it has
        named accounts may use it as a mere label.
        """
        name = options.get("account")
        if not self.scheme or not name:
            return "", options
        declared = "account" in self.entry.manifest.options
        known = self.stored().keys() - {""}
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
        """Return the grant, without a credential, for an account that may have a server of its own."""
        assert self._http
        endpoint = own_endpoint or self._config.endpoint(self.entry.name)
        return HttpGrant(
            base_url=endpoint or self._http.base_url,
            hosts=tuple(self._http.hosts),
            methods=tuple(self._http.methods),
            set_by_user=bool(endpoint),
        )

    def no_server(self) -> InvalidInput:
        """Return the error for a source whose server neither the manifest nor the user has named."""
        name = self.entry.name
        help = f'Put {name} = "https://…" under [endpoints] in {self._config.file}'
        if self.scheme:  # `source auth` refuses a source that takes no credential.
            help += f", or run `memcastle source auth {name} --account NAME --endpoint URL` and mine with account=NAME"
        return InvalidInput("source::endpoint_required", f"{name} needs the address of your server", f"{help}.")

    def oauth_for(self, server: HttpGrant, client_id: str | None) -> OAuth | None:
        """Return the manifest's OAuth settings, if it has any, as they apply to `server` and the user's own app."""
        oauth = self.entry.manifest.permissions.oauth
        if oauth is None:
            return None
        changes = {"client_id": client_id or oauth.client_id}
        if oauth.follows_endpoint and server.base_url and self._http and server.base_url != self._http.base_url:
            scheme = urlsplit(server.base_url).scheme
            netloc = servers.sign_in_netloc(server.base_url)
            for key in ("token_url", "authorize_url", "device_authorization_url"):
                url = getattr(oauth, key)
                if url:
                    changes[key] = urlsplit(url)._replace(scheme=scheme, netloc=netloc).geturl()
        return oauth.replace(**changes)

    def statuses(self) -> list[SignIn]:
        """Return the status of the default account and of each stored one, if the source takes a credential."""
        if not self.scheme:
            return []
        names = self.stored().keys() | {""}
        return [self.status(name) for name in sorted(names)]

    def status(self, name: str) -> SignIn:
        """Return the status of the credential that a run would get.

        Only the default account takes a token from a variable unasked. A server's own credential always comes before
        a token that is meant for another.
        """
        stored = self.stored_status(name, self.facts(name))
        if name:
            return stored
        variables = self._token_variables(stored.endpoint)
        overriding = self.first_set(variables.overriding)
        if overriding:
            return self._variable_status(overriding, stored.endpoint)
        if stored.signed_in:
            return stored
        fallback = self.first_set(variables.fallback)
        if fallback:
            return self._variable_status(fallback, stored.endpoint)
        borrowed = self.first_set(variables.borrowed)
        owners = self.stored_for(stored.endpoint)
        if not borrowed or "" in owners:  # Its own credential needs mending, and `stored` says how.
            return stored
        if owners:
            problem = f"{borrowed} is not sent to {stored.endpoint}, which has an account: add account={owners[0]}"
            return replace(stored, problem=problem)
        warning = borrowing_warning(borrowed, stored.endpoint, variables, self.command(""))
        return replace(self._variable_status(borrowed, stored.endpoint), warning=warning)

    def _variable_status(self, variable: str, endpoint: str | None) -> SignIn:
        return SignIn(
            source=self.entry.name,
            account=None,
            signed_in=True,
            endpoint=endpoint,
            method="environment",
            stored_in=f"${variable}",
        )

    def stored_status(self, name: str, facts: JsonObject) -> SignIn:
        """Return the status of the credential that `facts` describe, even if a variable overrides it."""
        server = self.server(facts.get("own_endpoint"))
        if "method" not in facts:
            return SignIn(source=self.entry.name, account=name or None, signed_in=False, endpoint=server.base_url)
        problem = self._problem(facts, server)
        expires_at = facts.get("expires_at")
        if expires_at:
            expires_at = rfc3339(datetime.fromtimestamp(int(expires_at), UTC))
        return SignIn(
            source=self.entry.name,
            account=name or None,
            signed_in=not problem,
            endpoint=server.base_url,
            method=facts["method"],
            login=facts.get("login"),
            stored_in=self._stored_in(facts),
            scopes=tuple(facts.get("scopes", ())),
            expires_at=expires_at,
            problem=problem,
        )

    def _stored_in(self, facts: JsonObject) -> str:
        if "variable" in facts:
            return f"${facts['variable']}"
        return "keyring" if "keyring" in facts else str(self.vault.path)

    def _problem(self, facts: JsonObject, server: HttpGrant) -> str | None:
        """Return why a stored credential cannot be used with `server`, or `None` if it can."""
        if not servers.is_same_server(facts["endpoint"], server.base_url):
            return f"the credential is for {facts['endpoint']}, not for {server.base_url}"
        if facts["method"] == "oauth" and facts["app"] != fingerprint(self.oauth_for(server, facts["client_id"])):
            return "the source's sign-in settings have changed"
        if "variable" in facts and not self._config.environ.get(facts["variable"], "").strip():
            return f"{facts['variable']} is not set"
        expires_at = facts.get("expires_at") or _NEVER
        if not facts.get("renewable") and expires_at < time.time():
            return "the credential has expired"
        return servers.wrong_server_problem(facts.get("variable", ""), server.base_url)

    def grant(self, name: str, warn: Callable[[str], None], secret: str | None = None) -> HttpGrant | None:
        """Return the HTTP grant for a run as this account, or `None` if the source asks for no network.

        `secret` is used in place of what is stored. A source that need not sign in goes on without a credential
        that it cannot use, and `warn` is told why.
        """
        if self._http is None:
            return None
        facts = self.facts(name)
        server = self.server(facts.get("own_endpoint"))
        if not (server.base_url or server.hosts or self._http.user_origins):
            raise self.no_server()
        if self.scheme is None:
            return server
        if secret is not None:
            return replace(server, credential=Credential(self.scheme, secret))
        status = self.status(name)
        if status.warning:
            warn(status.warning)
        if status.signed_in:
            return replace(server, credential=self._credential(name, facts, status))
        if self.entry.manifest.must_sign_in:
            raise self.required(name, status.problem or "it needs a credential")
        if status.problem:
            warn(f"going on signed out: {status.problem}")
        return server

    def stored_credential(self, name: str, base_url: str) -> Credential | None:
        """Return an account's stored credential, or `None` if it cannot be used with that server."""
        facts = self.facts(name)
        if "method" not in facts or self._problem(facts, self.server(base_url)):
            return None
        return self._credential(name, facts, self.stored_status(name, facts))

    def _credential(self, name: str, facts: JsonObject, status: SignIn) -> Credential:
        """Read the secret of an account that is signed in, from its variable or from the vault."""
        assert self.scheme and status.stored_in
        if status.method == "environment":
            variable = status.stored_in.removeprefix("$")
            return Credential(self.scheme, self.read_variable(variable))
        access = self.vault.secrets(facts).get("access")
        if not access:
            # Another process may have renewed it, and so moved it, since `facts` was read.
            with self.vault.lock():
                facts = self.facts(name)
                access = self.vault.secrets(facts).get("access")
        if not access:
            raise self.required(name, "its credential is no longer in the keyring")
        return self._from_token(name, facts, access)

    def _from_token(self, name: str, facts: JsonObject, access: str) -> Credential:
        """Return the credential for an access token, with the means to renew it if it is renewable."""
        assert self.scheme
        if not facts.get("renewable"):
            return Credential(self.scheme, access)
        renew_at = facts["renew_at"] or _NEVER
        return Credential(self.scheme, access, renew_at=renew_at, renew=lambda: self._renew(name, access))

    def read_variable(self, variable: str) -> str:
        """Return the secret in an environment variable, or raise if it holds no usable one."""
        environ = self._config.environ
        # A name that is not set is not repeated, since it may be the token itself.
        what = variable if variable in environ else "that variable"
        return check_secret(environ.get(variable, ""), self.scheme, what)

    def _renew(self, name: str, stale: str) -> Credential:
        """Return a credential to use in place of the access token `stale`.

        One process renews at a time: a server that rotates refresh tokens takes a second use of one as theft.
        """
        # httpx is slow to import.
        from memcastle.catalog.auth.oauth import App
        from memcastle.catalog.auth.renewal import keep_tokens, refresh_tokens

        with self.vault.lock():
            facts = self.facts(name)
            secrets = self.vault.secrets(facts)
            if not secrets or not self.stored_status(name, facts).signed_in:
                raise self.required(name, "it was signed out meanwhile")
            if secrets["access"] != stale or "refresh" not in secrets:
                return self._from_token(name, facts, secrets["access"])  # Another process has seen to it.
            oauth = self.oauth_for(self.server(facts.get("own_endpoint")), facts["client_id"])
            assert oauth
            app = App(oauth, secrets.get("client"))
            tokens = refresh_tokens(app, secrets["refresh"])
            if tokens is None:
                self._forget_tokens(name, facts, app.secret)
                raise self.required(name, "its sign-in was revoked or has expired")
            facts = keep_tokens(self.vault, name, facts, tokens, app)
            return self._from_token(name, facts, tokens.access)

    def _forget_tokens(self, name: str, facts: JsonObject, client_secret: str | None) -> None:
        """Sign out an account whose tokens were revoked, but keep an app with a secret for the next sign-in.

        Some servers show a client secret only once, and revoke tokens every week.
        """
        if client_secret is None:
            self.sign_out(name)
            return
        kept = {key: facts.get(key) for key in ("holder", "own_endpoint", "client_id", "app")}
        self.vault.save(name, kept, {"client": client_secret})

    def _has_kept_app(self, name: str) -> bool:
        facts = self.facts(name)
        return "app" in facts and "method" not in facts

    def kept_app(self, name: str, server: HttpGrant, client_id: str | None) -> KeptApp | None:
        """Return the app of a revoked sign-in, if a sign-in at `server` with `client_id` is through that very app."""
        if not self._has_kept_app(name):
            return None
        facts = self.facts(name)
        if client_id is None and self.needs_own_app:
            client_id = facts["client_id"]
        if facts["app"] != fingerprint(self.oauth_for(server, client_id)):
            return None  # Its secret must not go to another server.
        secret = self.vault.secrets(facts).get("client")
        return KeptApp(client_id, secret) if secret else None

    def sign_out(self, name: str) -> None:
        """Delete an account's credential. The caller must hold the vault's lock.

        An account keeps its own server, so that it never falls back to another.
        """
        own_endpoint = self.facts(name).get("own_endpoint")
        kept = {"holder": self.holder, "own_endpoint": own_endpoint} if own_endpoint else None
        self.vault.save(name, kept)

    def _token_variables(self, base_url: str | None) -> servers.TokenVariables:
        """Return the variables that may hold the token for a server.

        Only a source that comes with memcastle may name variables of its own accord.
        """
        if not self._http or not self.entry.provenance.is_included:
            return servers.TokenVariables()
        return servers.token_variables(self._http, base_url)

    def first_set(self, variables: Iterable[str]) -> str | None:
        """Return the name of the first of these variables that is set."""
        for variable in variables:
            if self._config.environ.get(variable, "").strip():
                return variable
        return None

    def required(self, name: str, cause: str) -> Conflict:
        """Return the error for a run that cannot go on until the account signs in."""
        return Conflict("credential::required", f"{self.entry.name} cannot run: {cause}", self.sign_in_help(name))


def borrowing_warning(variable: str, base_url: str | None, variables: servers.TokenVariables, command: str) -> str:
    """Return the warning for a token that goes to a server for which it is not meant."""
    other_way = f", or set {variables.fallback[0]}" if variables.fallback else ""
    return (
        f"{variable} is meant for another server, but is sent to {base_url}, which has no credential of its own. "
        f"Give it one with {command}{other_way}."
    )


def fingerprint(oauth: OAuth | None) -> str:
    """Return a short digest of the OAuth settings, which shows whether they have changed since a sign-in.

    It is stored with each account, so changing what is hashed would sign everyone out.
    """
    settings: tuple[object, ...] | None = None
    if oauth:
        settings = (
            oauth.client_id,
            oauth.token_url,
            oauth.authorize_url,
            oauth.device_authorization_url,
            sorted(oauth.scopes),
        )
        if oauth.authorize_parameters or oauth.tokens_field:  # They too decide what the token is good for.
            settings += (sorted(oauth.authorize_parameters.items()), oauth.tokens_field)
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:16]


def check_secret(text: str, scheme: str | None, what: str) -> str:
    """Return `text` as a trimmed secret, or raise if it cannot be one. `what` names it in errors."""
    secret = text.strip().lstrip("\ufeff")
    problem = None
    if not secret:
        problem = "is empty"
    elif not secret.isprintable() or (scheme != "basic" and not secret.isascii()):
        problem = "has characters that no token has"
    elif scheme == "basic" and ":" not in secret:
        problem = "is not of the form user:password"
    if problem:
        raise InvalidInput("credential::invalid", f"{what} {problem}", "Copy it again, as one line.")
    return secret
