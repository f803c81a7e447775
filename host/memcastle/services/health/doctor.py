"""Look at everything that can be wrong on this machine, and change nothing."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from memcastle.catalog.auth.accounts import Accounts
from memcastle.catalog.catalog import check_runnable
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.config.settings import Settings, Table
from memcastle.config.token import Token
from memcastle.model.errors import MemcastleError
from memcastle.model.status import Finding
from memcastle.model.text import count, did_you_mean
from memcastle.sandbox.runtime import python_code
from memcastle.services.context import Context
from memcastle.services.health import status


def examine(context: Context) -> list[Finding]:
    checks: dict[str, Callable[[Context], Iterator[Finding]]] = {
        "config": _config,
        "palace": _palace,
        "sources": _sources,
        "credentials": _credentials,
        "miners": _miners,
        "daemon": _daemon,
    }
    findings: list[Finding] = []
    for area, check in checks.items():
        try:
            findings.extend(check(context))
        except MemcastleError as error:
            findings.append(Finding.of(area, error))
    return findings


def _config(context: Context) -> Iterator[Finding]:
    config = context.live.refresh()
    for location, known in _unknown_keys(config.toml.values):
        line = config.toml.where(config.file, location)
        summary = f"{line}: `{'.'.join(location)}` is not a setting, and is ignored"
        yield Finding(
            "config", "unknown_key", "warning", summary, f"{did_you_mean(location[-1], known)}Remove it or correct it."
        )
    for table, key in (("auth", "token"), ("embeddings", "api_key"), ("store", "url")):
        value = str(config.toml.values.get(table, {}).get(key, ""))
        is_secret = re.search(r"://[^/]*:[^/]*@|password=", value) if key == "url" else value
        if is_secret and config.file.stat().st_mode & 0o077:
            summary = f"{config.file} holds a secret in `{table}.{key}`, and others can read it"
            way_out = f"Run `chmod 600 {config.file}`."
            yield Finding("config", "permissions", "warning", summary, way_out)
    try:
        _ = config.automation
    except MemcastleError:
        return  # `_miners` reports it.
    summary = f"{config.file} is valid" if config.toml.text else "the defaults are in force"
    yield Finding("config", "file", "ok", summary)


def _unknown_keys(values: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    tables = [*Settings.model_fields, "miners", "triggers"]
    for name, table in values.items():
        model = name in Settings.model_fields and Settings.model_fields[name].annotation
        if name not in tables:
            yield (name,), tables
        elif isinstance(model, type) and issubclass(model, Table):
            keys = [*model.model_fields]
            yield from (((name, key), keys) for key in table if key not in keys)


def _palace(context: Context) -> Iterator[Finding]:
    store = context.palace.info()
    yield Finding("palace", "open", "ok", f"{store.location} holds {count(store.drawers, 'drawer')}")
    config = context.config
    for path in (config.palace_path / "palace.db", config.credentials_dir, Token(config).path):
        if os.path.exists(path) and stat.S_IMODE(path.stat().st_mode) & 0o077:
            summary = f"others can read {path}"
            yield Finding("palace", "permissions", "warning", summary, f"Run `chmod go= {path}`.")


def _sources(context: Context) -> Iterator[Finding]:
    python_code({})  # Raises if the runtime component is missing.
    catalog, sound = context.catalog, 0
    for name in catalog.names():
        try:
            if (entry := catalog.get(name)).state == "unavailable":
                check_runnable(entry)
            sound += 1
        except MemcastleError as error:
            yield Finding.of("sources", error)
    yield Finding("sources", "integrity", "ok", f"{count(sound, 'source')} intact")


def _credentials(context: Context) -> Iterator[Finding]:
    catalog = context.catalog
    given = {miner["source"] for miner in _written_miners(context) if "credential" in miner}
    for entry in map(catalog.get, catalog.names()):
        if entry.state != "enabled":
            continue
        accounts = Accounts(catalog, entry)
        for each in accounts.statuses():
            who = " ".join(filter(None, (entry.name, each.account)))
            way_in = f"Run {accounts.command(each.account or '')}."
            if each.signed_in:
                yield Finding("credentials", "signed_in", "ok", f"{who} is signed in")
            elif each.problem or (entry.manifest.must_sign_in and entry.name not in given):
                cause = each.problem or "it has no credential"
                yield Finding("credentials", "signed_out", "error", f"{who} is signed out: {cause}", way_in)
            elif entry.name not in given:
                summary = f"{who} has no credential, so it reads only what is public"
                yield Finding("credentials", "signed_out", "warning", summary, way_in)


def _written_miners(context: Context) -> list[dict[str, Any]]:
    try:
        return [*context.config.automation.written["miners"].values()]
    except MemcastleError:
        return []  # `_miners` reports it.


def _miners(context: Context) -> Iterator[Finding]:
    yield from (found := [*status.problems(context, DaemonFolder.of(context.config).live())])
    if not found:
        automation = context.config.automation
        miners, triggers = len(automation.miners), len(automation.triggers)
        summary = f"{count(miners, 'miner')} and {count(triggers, 'trigger')}, all in order"
        yield Finding("miners", "entries", "ok", summary)


def _daemon(context: Context) -> Iterator[Finding]:
    folder = DaemonFolder.of(context.config)
    if daemon := folder.live():
        yield Finding("daemon", "running", "ok", f"running at {daemon.url} (pid {daemon.pid})")
    elif folder.recorded():
        summary = f"the last daemon ended without shutting down; its log is {folder.log}"
        yield Finding("daemon", "running", "warning", summary, "Run `memcastle daemon start`.")
    else:
        yield Finding("daemon", "running", "skipped", "none is running; commands work without one")
