"""Secrets that the config refers to: a variable's, or a file's."""

from pathlib import Path

from memcastle.catalog.auth.accounts import Accounts, check_secret
from memcastle.catalog.json_files import read_json, write_json
from memcastle.config.automation import Reference
from memcastle.config.config import Config
from memcastle.model.contract import Refusal
from memcastle.model.errors import Conflict, InvalidInput
from memcastle.model.limits import KIB
from memcastle.private_files import locked
from memcastle.sandbox.files.decoding import decode
from memcastle.sandbox.files.streams import open_regular

_SECRET_BYTES = 64 * KIB


def read_secret(reference: Reference, config: Config) -> str:
    """Without the white space around it."""
    if reference.name:
        if secret := config.environ.get(reference.name, "").strip():
            return secret
        cause, way_out = "is not set", "Set it where the daemon starts, or use --credential-file."
    else:
        way_out = "Put the secret in that file, as its only line."
        try:
            with open_regular(str(Path(reference.place).resolve())) as file:
                data = file.read(_SECRET_BYTES + 1)
            if len(data) <= _SECRET_BYTES and (secret := decode(data)[0].strip()):
                return secret
            cause = "is too large to be a secret" if len(data) > _SECRET_BYTES else "is empty"
        except OSError as error:
            cause = f"cannot be read: {error.strerror}"
        except (Refusal, RuntimeError):
            cause = "is not a text file"
    raise Conflict("credential::required", f"the credential {reference.place} {cause}", way_out)


def secret_for(accounts: Accounts, account: str, reference: Reference, config: Config) -> str | None:
    """What a miner's requests are to carry. `None` leaves it to what `source auth` has stored."""
    _check_takes_one(accounts)
    if reference.type == "oauth":
        status = accounts.status(account)
        if not status.signed_in:
            raise accounts.required(account, status.problem or "it is not signed in")
        return None
    secret = check_secret(read_secret(reference, config), accounts.scheme, reference.place)
    bind(accounts, account, reference, config, anew=False)
    return secret


def bind(accounts: Accounts, account: str, reference: Reference, config: Config, *, anew: bool) -> None:
    """A secret goes only to the publisher and the server that it was first given to, since the
    config names a source by its name alone."""
    _check_takes_one(accounts)
    server = accounts.server(accounts.facts(account).get("own_endpoint"))
    receiver = [accounts.holder, server.base_url]
    path = config.credentials_dir / "miners.bound"
    key = f"{accounts.entry.name} {account} {reference.place}"
    if read_json(path).get(key) == receiver:
        return
    with locked(path.with_suffix(".lock")):
        if key in (record := read_json(path)) and record[key] != receiver and not anew:
            raise Conflict(
                "credential::required",
                f"{reference.place} was given to another publisher's {accounts.entry.name}, or for another server",
                "If this one may have it, name the credential again with `memcastle miner set`.",
            )
        write_json(path, record | {key: receiver})


def _check_takes_one(accounts: Accounts) -> None:
    if accounts.scheme is None:
        raise InvalidInput(
            "credential::unsupported",
            f"{accounts.entry.name} takes no credential",
            "Remove it with `memcastle miner set NAME --unset credential`.",
        )
