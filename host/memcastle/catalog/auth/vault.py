"""Keep the accounts of one source: their facts in an owner-only file, and their secrets in the
system's keyring if it has one, or else in that file too."""

import json
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

from memcastle.catalog.json_files import JsonObject, read_json, write_json
from memcastle.config.config import Config
from memcastle.model.errors import StoreFailed
from memcastle.model.ids import new_id
from memcastle.private_files import coded_os_errors, locked

Secrets = dict[str, str]
"""`access`, and perhaps `refresh`."""

_SERVICE = "memcastle"


class Vault:
    """The default account is named by the empty string. Hold `lock()` around every change."""

    def __init__(self, config: Config, source: str) -> None:
        self.path = config.credentials_dir / f"{source}.json"
        self._settings = config.settings.credentials

    def lock(self) -> AbstractContextManager[None]:
        return locked(self.path.with_name(f".{self.path.stem}.lock"))

    def accounts(self) -> dict[str, JsonObject]:
        return dict(read_json(self.path).get("accounts", {}))

    def secrets(self, account: JsonObject) -> Secrets:
        if "keyring" not in account:
            return dict(account.get("secrets", {}))
        return dict(json.loads(self._keyring(lambda ring: ring.get_password(_SERVICE, account["keyring"])) or "{}"))

    def save(self, name: str, facts: JsonObject | None, secrets: Secrets | None = None) -> None:
        """With no facts, the account is deleted."""
        accounts = self.accounts()
        replaced = accounts.pop(name, {})
        if facts is not None:
            plain = {key: value for key, value in facts.items() if key not in ("secrets", "keyring")}
            accounts[name] = plain | (self._put(secrets) if secrets else {})
        if accounts:
            write_json(self.path, {"accounts": accounts})
        else:
            with coded_os_errors(self.path):
                self.path.unlink(missing_ok=True)
        if "keyring" in replaced:
            # Nothing refers to the entry any more, so a keyring that will not answer blocks nothing.
            with suppress(StoreFailed):
                self._keyring(lambda ring: ring.delete_password(_SERVICE, replaced["keyring"]))

    def _put(self, secrets: Secrets) -> JsonObject:
        if self._settings.backend != "file":
            entry = f"{self.path.stem} {new_id()}"
            try:
                self._keyring(lambda ring: _store(ring, entry, json.dumps(secrets)))
                return {"keyring": entry}
            except StoreFailed:
                if self._settings.backend == "keyring":
                    raise
        return {"secrets": secrets}

    def _keyring(self, action: Callable[[Any], Any]) -> Any:
        """On a thread that can be abandoned: without a desktop, a keyring may wait for ever."""
        outcome: list[Any] = []

        def work() -> None:
            try:
                import keyring

                outcome.append(action(keyring))
            except Exception as error:  # Each backend has errors of its own.
                outcome.append(error)

        (thread := threading.Thread(target=work, daemon=True)).start()
        thread.join(self._settings.keyring_timeout_secs)
        if outcome and not isinstance(outcome[0], Exception):
            return outcome[0]
        cause = f"failed ({type(outcome[0]).__name__})" if outcome else "did not answer in time"
        raise StoreFailed(
            "credential::store_failed",
            f"the system's keyring {cause}",
            "Unlock it, or set `credentials.backend` to `file` and sign in again.",
        )


def _store(ring: Any, entry: str, text: str) -> None:
    ring.set_password(_SERVICE, entry, text)
    if ring.get_password(_SERVICE, entry) != text:
        raise LookupError  # Some backends accept everything and keep nothing.
