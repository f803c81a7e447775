"""Read the secrets that the config refers to, in a variable or a file, and bind each to its receiver."""

from pathlib import Path

from memcastle.catalog.auth.accounts import Accounts, check_secret
from memcastle.catalog.auth.servers import check_variable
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
    """Return the secret in the variable or the file that `reference` names, without the white space around it."""
    if reference.name:
        secret = config.environ.get(reference.name, "").strip()
        if secret:
            return secret
        cause = "is not set"
        help = "Set it where the daemon starts, or use --credential-file."
    else:
        help = "Put the secret in that file, as its only line."
        try:
            with open_regular(str(Path(reference.place).resolve())) as file:
                data = file.read(_SECRET_BYTES + 1)
            if len(data) > _SECRET_BYTES:
                cause = "is too large to be a secret"
            else:
                text, _encoding = decode(data)
                secret = text.strip()
                if secret:
                    return secret
                cause = "is empty"
        except OSError as error:
            cause = f"cannot be read: {error.strerror}"
        except (Refusal, RuntimeError):
            cause = "is not a text file"
    raise Conflict("credential::required", f"the credential {reference.place} {cause}", help)


def secret_for(accounts: Accounts, account: str, reference: Reference, config: Config) -> str | None:
    """Return the secret that a miner's requests are to carry, or `None` to use what `source auth` has stored."""
    _check_takes_credential(accounts)
    if reference.type == "oauth":
        status = accounts.status(account)
        if not status.signed_in:
            raise accounts.required(account, status.problem or "it is not signed in")
        return None
    secret = check_secret(read_secret(reference, config), accounts.scheme, reference.place)
    bind(accounts, account, reference, config, rebind=False)
    return secret


def bind(accounts: Accounts, account: str, reference: Reference, config: Config, *, rebind: bool) -> None:
    """Record which publisher and server a secret is given to, and raise if it was given to others before.

    A secret goes only to those that it was first given to, since the config names a source by its name alone.
    With `rebind`, the user has named it again, and the record is replaced.
    """
    _check_takes_credential(accounts)
    server = accounts.server(accounts.facts(account).get("own_endpoint"))
    check_variable(reference.name or "", server.base_url)
    receiver = [accounts.holder, server.base_url]
    path = config.credentials_dir / "miners.bound"
    key = f"{accounts.entry.name} {account} {reference.place}"
    if read_json(path).get(key) == receiver:
        return
    with locked(path.with_suffix(".lock")):
        bindings = read_json(path)
        if key in bindings and bindings[key] != receiver and not rebind:
            raise Conflict(
                "credential::required",
                f"{reference.place} was given to another publisher's {accounts.entry.name}, or for another server",
                "If this one may have it, name the credential again with `memcastle miner set`.",
            )
        write_json(path, bindings | {key: receiver})


def _check_takes_credential(accounts: Accounts) -> None:
    if accounts.scheme is None:
        raise InvalidInput(
            "credential::unsupported",
            f"{accounts.entry.name} takes no credential",
            "Remove it with `memcastle miner set NAME --unset credential`.",
        )
