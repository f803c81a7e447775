"""Read a server's URL. No message quotes it: a mistyped one may have its password anywhere."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict

from memcastle.model.errors import InvalidInput

_URL_HELP = "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for @ and %2F for / in the password."


def read_url(url: str) -> dict[str, str]:
    """Return the connection parameters of a URL. Raise if it is malformed, or its password may be in another part."""
    scheme, _, rest = url.partition("://")
    authority, _, path = rest.partition("/")
    try:
        parts = {key: str(value) for key, value in conninfo_to_dict(f"{scheme.lower()}://{rest}").items()}
    except (psycopg.Error, UnicodeError):
        raise _invalid("has a part that cannot be read, or an unknown parameter") from None
    path_before_query, _, _ = path.partition("?")
    if authority.count("@") > 1 or "@" in path_before_query:
        raise _invalid("has an @ or a / that is not percent-encoded")
    if not re.fullmatch(r"[\d,]*", parts.get("port", "")):
        raise _invalid("has a port that is not a number")
    names = " ".join(parts.get(key, "") for key in ("host", "dbname", "user"))
    if ":" in parts.get("user", "") or "=" in names:
        raise _invalid("seems to have its password inside the name of its user or database")
    return parts


def display_url(parts: dict[str, str]) -> str:
    """Return the URL for messages to show: the user, host, port and database, without the password."""
    authority = parts.get("host", "")
    if parts.get("user"):
        authority = f"{parts['user']}@{authority}"
    if parts.get("port"):
        authority = f"{authority}:{parts['port']}"
    return f"postgresql://{authority}/{parts.get('dbname', '')}"


def _invalid(cause: str) -> InvalidInput:
    return InvalidInput("store::url_invalid", f"`store.url` {cause}", _URL_HELP)
