"""Look at everything that can be wrong on this machine, and change nothing."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from memcastle.catalog.auth.accounts import Accounts
from memcastle.catalog.catalog import check_runnable
from memcastle.catalog.withdrawals import withdrawal_of, withdrawn_plugins
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.config.load import named_tables
from memcastle.config.settings import PASSWORD_IN_URL, Settings
from memcastle.config.tables import is_table
from memcastle.config.token import Token
from memcastle.model.errors import MemcastleError
from memcastle.model.status import Finding
from memcastle.model.text import count, did_you_mean
from memcastle.sandbox.runtime import python_code
from memcastle.services.context import Context
from memcastle.services.health import status
from memcastle.services.health.embedding_checks import check_embeddings
from memcastle.services.health.erasure_check import check_erasure
from memcastle.services.health.extraction_check import check_extraction
from memcastle.services.health.hook_check import check_hooks
from memcastle.services.health.installation_checks import check_installation
from memcastle.services.health.integration_checks import check_integrations
from memcastle.services.health.preference_check import check_preferences
from memcastle.services.health.redaction_due import check_redaction
from memcastle.services.mining.moved_folders import vanished_folders

_GROUP_AND_OTHERS = 0o077  # Their bits in a file's mode.


def diagnose(context: Context) -> list[Finding]:
    """Run every check, and return the findings. A check that raises becomes a finding, and stops no other."""
    checks: dict[str, Callable[[Context], Iterator[Finding]]] = {
        "config": _check_config,
        "installation": check_installation,
        "palace": _check_palace,
        "embeddings": check_embeddings,
        "extraction": check_extraction,
        "sources": _check_sources,
        "preferences": check_preferences,
        "credentials": _check_credentials,
        "miners": _check_miners,
        "integrations": check_integrations,
        "daemon": _check_daemon,
        "hooks": check_hooks,
    }
    findings: list[Finding] = []
    for area, check in checks.items():
        try:
            findings.extend(check(context))
        except MemcastleError as error:
            findings.append(Finding.of(area, error))
    return findings


def _check_config(context: Context) -> Iterator[Finding]:
    config = context.live.refresh()
    for location, known in _unknown_keys(config.toml.values):
        line = config.toml.where(config.file, location)
        summary = f"{line}: `{'.'.join(location)}` is not a setting, and is ignored"
        help = f"{did_you_mean(location[-1], known)}Remove it or correct it."
        yield Finding("config", "unknown_key", "warning", summary, help)
    for key in _secret_keys(config.toml.values):
        if config.file.stat().st_mode & _GROUP_AND_OTHERS:
            summary = f"{config.file} holds a secret in `{key}`, and others can read it"
            help = f"Run `chmod 600 {config.file}`."
            yield Finding("config", "permissions", "warning", summary, help)
    try:
        _ = config.automation  # Reads the miners and triggers.
        _ = config.preferences
    except MemcastleError:
        return  # `_check_miners` or `check_preferences` reports it.
    summary = f"{config.file} is valid" if config.toml.text else "the defaults are in force"
    yield Finding("config", "file", "ok", summary)


def _secret_keys(values: Mapping[str, Any]) -> Iterator[str]:
    """Yield the full name of each key under which the config holds a secret."""
    for table, key in (("auth", "token"), ("embeddings", "api_key"), ("extraction", "api_key"), ("store", "url")):
        value = str(values.get(table, {}).get(key, ""))
        is_secret = PASSWORD_IN_URL.search(value) if key == "url" else value
        if is_secret:
            yield f"{table}.{key}"
    for name, provider in values.get("embeddings", {}).get("providers", {}).items():
        if provider.get("api_key"):
            yield f"embeddings.providers.{name}.api_key"


def _unknown_keys(values: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Yield where each unknown table or key of the config is, with the names that are known there."""
    tables = [*Settings.types(), "miners", "triggers", "preferences"]
    for name, table in values.items():
        model: Any = Settings.types().get(name)
        if name not in tables:
            yield (name,), tables
        elif is_table(model):
            keys = [*model.types(), "preferences"] if name == "palace" else list(model.types())
            for key in table:
                if key not in keys:
                    yield (name, key), keys
    for location, model in named_tables(values):
        _, group, name = location
        keys = [*model.types(), "base_url"] if group == "providers" else list(model.types())
        for key in values["embeddings"][group][name]:
            if key not in keys:
                yield (*location, key), keys


def _check_palace(context: Context) -> Iterator[Finding]:
    store = context.palace.info()
    yield Finding("palace", "open", "ok", f"{store.location} holds {count(store.drawers, 'drawer')}")
    yield from check_erasure(context)
    config = context.config
    for path in (config.palace_path / "palace.db", config.credentials_dir, Token(config).path):
        if os.path.exists(path) and stat.S_IMODE(path.stat().st_mode) & _GROUP_AND_OTHERS:
            summary = f"others can read {path}"
            yield Finding("palace", "permissions", "warning", summary, f"Run `chmod go= {path}`.")
    yield from check_redaction(context)
    yield from _check_folders(context)


def _check_folders(context: Context) -> Iterator[Finding]:
    for folder in vanished_folders(context.palace):
        files = count(folder.mined.documents, "file")
        if os.path.isdir(folder.path) and folder.mined.machine != context.palace.machine():
            summary = f"the palace has {files} of {folder.path} from another machine"
            help = f"If that is the same folder as here, run `{folder.move_command(folder.path)}`."
        else:
            summary = f"{folder.path} has vanished, and the palace has {files} from it"
            help = f"If it has moved, run `{folder.move_command('NEW')}`. If it is no longer wanted, `forget` it."
        yield Finding("palace", "vanished_folder", "warning", summary, help)


def _check_sources(context: Context) -> Iterator[Finding]:
    python_code({})  # Raises if the runtime component is missing.
    catalog = context.catalog
    intact = 0
    for name in catalog.names():
        try:
            entry = catalog.get(name)
            if entry.state == "unavailable":
                check_runnable(entry)  # Raises with the reason.
            intact += 1
            withdrawal = withdrawal_of(entry, catalog.config)
            if withdrawal and not entry.plugin:
                yield Finding("sources", "withdrawn", "warning", withdrawal.message, withdrawal.help)
        except MemcastleError as error:
            yield Finding.of("sources", error)
    catalog.plugins.read()  # Raises if their record is damaged, which hides all their sources.
    for withdrawal in withdrawn_plugins(catalog.config):
        yield Finding("sources", "withdrawn", "warning", withdrawal.message, withdrawal.help)
    yield Finding("sources", "integrity", "ok", f"{count(intact, 'source')} intact")


def _check_credentials(context: Context) -> Iterator[Finding]:
    catalog = context.catalog
    # A source need not be signed in if a miner gives it a credential.
    covered_by_miners = {miner["source"] for miner in _written_miners(context) if "credential" in miner}
    for name in catalog.names():
        entry = catalog.get(name)
        if entry.state != "enabled":
            continue
        accounts = Accounts(catalog, entry)
        for sign_in in accounts.statuses():
            who = f"{entry.name} {sign_in.account}" if sign_in.account else entry.name
            help = f"Run {accounts.command(sign_in.account or '')}."
            if sign_in.endpoint is None:  # That command would refuse, for want of a server.
                help = accounts.no_server().help
            if sign_in.warning:
                yield Finding("credentials", "signed_in", "warning", f"{who}: {sign_in.warning}", help)
            elif sign_in.signed_in:
                yield Finding("credentials", "signed_in", "ok", f"{who} is signed in")
            elif sign_in.problem or (entry.manifest.must_sign_in and entry.name not in covered_by_miners):
                cause = sign_in.problem or "it has no credential"
                yield Finding("credentials", "signed_out", "error", f"{who} is signed out: {cause}", help)
            elif entry.name not in covered_by_miners:
                summary = f"{who} has no credential, so it reads only what is public"
                yield Finding("credentials", "signed_out", "warning", summary, help)


def _written_miners(context: Context) -> list[dict[str, Any]]:
    try:
        return list(context.config.automation.written["miners"].values())
    except MemcastleError:
        return []  # `_check_miners` reports it.


def _check_miners(context: Context) -> Iterator[Finding]:
    daemon = DaemonFolder.of(context.config).live()
    problems = list(status.problems(context, daemon))
    yield from problems
    if not problems:
        automation = context.config.automation
        miners = count(len(automation.miners), "miner")
        triggers = count(len(automation.triggers), "trigger")
        yield Finding("miners", "entries", "ok", f"{miners} and {triggers}, all in order")


def _check_daemon(context: Context) -> Iterator[Finding]:
    folder = DaemonFolder.of(context.config)
    daemon = folder.live()
    if daemon:
        yield Finding("daemon", "running", "ok", f"running at {daemon.url} (pid {daemon.pid})")
    elif folder.recorded():
        summary = f"the last daemon ended without shutting down; its log is {folder.log}"
        yield Finding("daemon", "running", "warning", summary, "Run `memcastle daemon start`.")
    else:
        yield Finding("daemon", "running", "skipped", "none is running; commands work without one")
