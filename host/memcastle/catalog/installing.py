"""Put a package in place, or take one away. Whatever fails, the version before keeps working."""

import ast
import hashlib
import json
import shutil
import warnings
from dataclasses import asdict
from pathlib import Path

from memcastle.catalog.auth.accounts import Accounts
from memcastle.catalog.catalog import LAST_RUN_FILE, STATE_FILE, Catalog, code_of_uninstalled
from memcastle.catalog.granting import make_budget
from memcastle.catalog.json_files import write_json
from memcastle.catalog.offers import Offer
from memcastle.catalog.wording import risks
from memcastle.config.config import Config
from memcastle.model.contract import SourceError
from memcastle.model.errors import Conflict, InvalidInput
from memcastle.model.events import Observer
from memcastle.model.ids import new_id
from memcastle.private_files import coded_os_errors, locked, replace_file
from memcastle.sandbox.grants import Grants
from memcastle.sandbox.runner import Sandbox
from memcastle_registry.manifest import MANIFEST_FILE
from memcastle_registry.package import COMPONENT_FILE, Package
from memcastle_registry.tomltext import TomlText


def install(catalog: Catalog, offer: Offer, consent: str | None, enable: bool, observer: Observer) -> None:
    package, home = offer.package, catalog.home_of(offer.package.name)
    if consent not in (None, offer.consent_digest) or (consent is None and offer.needs_consent):
        raise consent_required(offer, wrong=consent is not None)
    if offer.replaces or not _is_sound_python(package):
        probe(package, catalog.config, observer)
    digests = package.digests()
    folder = f"{package.version}-{hashlib.sha256(json.dumps(digests).encode()).hexdigest()[:12]}"
    with locked(catalog.lock), coded_os_errors(home):
        before = catalog.record(package.name)
        if before.get("folder", package.name) != (offer.replaces.folder if offer.replaces else home).name:
            raise Conflict("source::changed", f"{package.name} was changed meanwhile", "Run the command again.")
        kept = before if offer.same_publisher else {}
        record = kept | {
            "state": "enabled" if enable else before.get("state", "installed"),
            "holder": kept.get("holder") or new_id(),
            "provenance": asdict(offer.provenance),
            "consent": offer.consent_digest,
            "manifest": TomlText.parse(package.files[MANIFEST_FILE]).text,
            "folder": folder,
            "files": digests,
        }
        try:
            for path, data in package.files.items():
                replace_file(home / folder / path, data)
            write_json(home / STATE_FILE, record)
        finally:
            _tidy(home, catalog.record(package.name).get("folder"))
        if not offer.same_publisher:
            (home / LAST_RUN_FILE).unlink(missing_ok=True)
    if not offer.same_publisher:
        Accounts.discard(catalog.config, package.name)
    for warning in offer.warnings:
        if warning not in risks(package.manifest):  # Those are shown with the permissions.
            observer.log("warning", warning)


def remove(catalog: Catalog, name: str) -> None:
    if not catalog.is_installed(name):
        provenance = catalog.get(name).provenance
        way_out = (
            "It runs only when you ask it to."
            if provenance.origin == "builtin"
            else f"Run `memcastle source disable {name}`."
        )
        raise InvalidInput(
            f"source::{provenance.origin}", f"{name} comes with memcastle, and cannot be removed", way_out
        )
    Accounts.discard(catalog.config, name)
    with locked(catalog.lock), coded_os_errors(home := catalog.home_of(name)):
        (home / STATE_FILE).unlink(missing_ok=True)
        _tidy(home, None)


def consent_required(offer: Offer, *, wrong: bool = False) -> InvalidInput:
    asked = "; ".join(offer.added or offer.allowed) or "nothing"
    what = f"{offer.package.name} {offer.package.version}"
    cause = "that is not the digest of its permissions" if wrong else "it needs your consent"
    return InvalidInput(
        "source::consent_required",
        " ".join([f"{what} was not installed: {cause}. It asks to: {asked}.", *offer.warnings]),
        f"To agree, add --yes, or --consent {offer.consent_digest}",
    )


def probe(package: Package, config: Config, observer: Observer) -> None:
    """Load the code once, with no grants."""
    budget = make_budget(package.manifest, config)
    with (
        code_of_uninstalled(package) as code,
        Sandbox(package.name, code, Grants(), budget, config.compiled_dir, observer) as sandbox,
    ):
        try:
            sandbox.probe()
        except SourceError as error:
            message = f"{package.name} {package.version} does not load: {error.message}"
            raise InvalidInput("source::package_invalid", message, "The source's author must mend it.") from None


def _is_sound_python(package: Package) -> bool:
    """Enough for a first install, which then need not wait for the runtime to be compiled. The
    sandbox's Python may be newer than this one, so a failure here proves nothing."""
    if COMPONENT_FILE in package.files:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            for path, text in package.python().items():
                if path.endswith(".py"):
                    ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _tidy(home: Path, current: str | None) -> None:
    """Remove every version but the one that the record names."""
    for folder in [home] if current is None else [each for each in home.iterdir() if each.is_dir()]:
        if folder == home or folder.name != current:
            shutil.rmtree(folder, ignore_errors=True)
