"""`[permissions]`, the part of a manifest that says what a source asks to be allowed."""

import re
from typing import Annotated, Literal

from memcastle_registry.fields import BaseUrl, Line, Url, Variable, matching, not_empty
from memcastle_registry.tables import After, Range, StrictTable
from memcastle_registry.urls import check_origin

OPTION_KEY = r"[a-z][a-z0-9_-]*"
_SECRET_VARIABLE = re.compile(
    r"^MEMCASTLE_|TOKEN|SECRET|PASSW|CREDENTIAL|BEARER|COOKIE|APIKEY|(^|_)(KEY|PAT|AUTH)(_|$)", re.IGNORECASE
)


def names_a_secret(variable: str) -> bool:
    """Return whether a variable's name suggests that it holds a secret."""
    return bool(_SECRET_VARIABLE.search(variable))


def _not_a_secret(variable: str) -> str:
    if names_a_secret(variable):
        raise ValueError("must not name a secret: the host attaches credentials, see [permissions.http]")
    return variable


ReadablePath = Annotated[
    str, matching(r"locator|(?!.*/\.\.(/|$))(~|~?/.*)", "`locator`, or an absolute path without `..`")
]
SqlName = Annotated[str, matching(r"(?i)(?!sqlite_)[a-z_][a-z0-9_]{0,127}", "a name of letters, digits and `_`")]
KeyPattern = Annotated[str, matching(r"[^*]{1,200}\*?", "a key, or the start of keys and then `*`")]
OptionKey = Annotated[str, matching(OPTION_KEY, "a lower-case word")]


class Filesystem(StrictTable):
    """`[permissions.filesystem]`: the paths that the source may read."""

    read: list[ReadablePath] = []


class TableKeys(StrictTable):
    """`[permissions.sqlite.keys.TABLE]`: the rows that the source may see of a table that holds secrets too."""

    column: SqlName
    values: Annotated[list[KeyPattern], After(not_empty)]


class Sqlite(StrictTable):
    """`[permissions.sqlite]`: what the source may see of the databases among the files that it may read."""

    tables: list[SqlName] = []
    keys: dict[SqlName, TableKeys] = {}

    def check_together(self) -> None:
        names = [name.lower() for name in (*self.tables, *self.keys)]  # SQLite ignores their case.
        if not names:
            raise ValueError("needs `tables` or `keys`")
        if len(set(names)) < len(names):
            raise ValueError("must name each table once, in either `tables` or `keys`")


def _check_remote(remote: str) -> str:
    return remote if remote == "locator" else check_origin(remote)


class Git(StrictTable):
    """`[permissions.git]`: the repositories whose history the source may read."""

    read: list[ReadablePath] = []
    remote: Annotated[str, After(_check_remote)] | None = None
    """The origin to fetch from, or `locator` for that of a URL that the user gives."""
    follows_endpoint: bool = False
    """When the user moves the base URL, `remote` moves to the same server."""
    credential_user: Annotated[str, matching(r"[\w.-]{1,64}", "a user name")] | None = None
    """If set, the source's credential is sent to `remote` too, as the password of this user."""
    option: OptionKey | None = None
    """A boolean option. Unless it is true, a run gets no remote, and the user is not asked about one."""

    @property
    def fixed_remote(self) -> str | None:
        """The origin that the manifest itself names, if it names one."""
        return None if self.remote == "locator" else self.remote

    def check_together(self) -> None:
        if not (self.read or self.remote):
            raise ValueError("needs `read` or `remote`")
        if (self.follows_endpoint or self.credential_user or self.option) and not self.fixed_remote:
            raise ValueError("`follows_endpoint`, `credential_user` and `option` need an origin as `remote`")


class Http(StrictTable):
    """`[permissions.http]`: the servers that the source may call, and how its credential is sent."""

    base_url: BaseUrl | None = None
    hosts: list[
        Annotated[str, matching(r"(\*\.(?=.+\..))?[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?", "a lower-case host name")]
    ] = []
    methods: list[Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]] = ["GET"]
    auth: Annotated[str, matching(r"bearer|basic|header:[\w-]+", "`bearer`, `basic` or `header:NAME`")] | None = None
    credential_env: list[Variable] = []
    user_origins: bool = False
    """The locator and options of the type `url` may name other servers. The user is asked about each."""


_HOSTS_PARAMETERS = r"response_(type|mode)|client_(id|secret)|redirect_uri|scope|state|code_challenge.*|request(_uri)?"
AuthorizeParameter = Annotated[
    str,
    matching(rf"(?!({_HOSTS_PARAMETERS})$)[a-z][a-z0-9_]{{0,63}}", "a parameter that memcastle does not set itself"),
]


class OAuth(StrictTable):
    """`[permissions.oauth]`: the app and the URLs with which a user signs in."""

    client_id: Line | None = None
    """The id of the source's OAuth app. If it is left out, the user must bring an app of their own."""
    scopes: list[Annotated[str, matching(r"\S+", "one word")]] = []
    token_url: Url
    authorize_url: Url | None = None
    device_authorization_url: Url | None = None
    callback_path: Annotated[str, matching(r"(?!.*//)/[A-Za-z0-9/_-]{0,79}", "a short absolute path")] | None = None
    on_demand: bool = False
    follows_endpoint: bool = False
    """When the user moves the base URL, these URLs move to the same server."""
    callback_port: Annotated[int, Range(1024, 65535)] | None = None
    """For a server that takes only the exact redirect URL that the app was registered with."""
    client_auth: Literal["body", "basic"] | None = None
    """If set, the user must give their app's client secret, which is sent to the server in this way."""
    authorize_parameters: dict[AuthorizeParameter, Line] = {}
    """What is added to the query of `authorize_url`."""
    tokens_field: Line | None = None
    """The object of the server's reply that holds the tokens, if they are nested; dots lead into objects."""

    def check_together(self) -> None:
        if not (self.authorize_url or self.device_authorization_url):
            raise ValueError("needs `authorize_url` or `device_authorization_url`")
        if (self.callback_port or self.authorize_parameters) and not self.authorize_url:
            raise ValueError("`callback_port` and `authorize_parameters` need `authorize_url`")


class Permissions(StrictTable):
    """`[permissions]`: all that the source asks to be allowed."""

    filesystem: Filesystem = Filesystem()
    network: bool = False
    http: Http | None = None
    oauth: OAuth | None = None
    sqlite: Sqlite | None = None
    git: Git | None = None
    process: list[Annotated[str, matching(r"\w[\w.+-]*", "a program's name, without a path")]] = []
    env: list[Annotated[Variable, After(_not_a_secret)]] = []

    def check_together(self) -> None:
        if self.network and self.http is None:
            raise ValueError("`network` alone grants nothing: name the origins in [permissions.http]")
        if self.oauth and not (self.http and self.http.auth):
            raise ValueError("`oauth` needs `auth` in [permissions.http], to say how the token is sent")
        if self.sqlite and not self.filesystem.read:
            raise ValueError("`sqlite` needs `read` in [permissions.filesystem], to say where the databases are")
        if self.git and self.git.credential_user and not (self.http and self.http.auth):
            raise ValueError("`git.credential_user` needs `auth` in [permissions.http], or there is no credential")

    @property
    def paths(self) -> list[str]:
        """The paths that the source asks to read, whether as files or as repositories."""
        return [*self.filesystem.read, *(self.git.read if self.git else [])]

    @property
    def uses_network(self) -> bool:
        """Whether a run that reads local paths can use the network too. A remote that is the locator rules that out."""
        return bool(self.http or (self.git and self.git.fixed_remote))

    @property
    def needs_contract_1_1(self) -> bool:
        """Whether it asks for something that contract 1.0 lacks."""
        return bool(self.sqlite or self.git or (self.http and self.http.user_origins))
