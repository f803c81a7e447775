"""Say in plain words what a source may do."""

from collections.abc import Iterator

from memcastle.catalog.entries import Entry, SourceInfo
from memcastle.config.settings import Config
from memcastle_registry.manifest import Http, Manifest


def describe(entry: Entry, config: Config) -> SourceInfo:
    manifest = entry.manifest
    return SourceInfo(
        name=entry.name,
        description=manifest.source.description,
        version=manifest.source.version,
        origin=entry.origin,
        state=entry.state,
        unavailable_reason=entry.unavailable_reason,
        capabilities=manifest.capabilities.model_dump(),
        permissions=manifest.permissions.model_dump()
        | {"network": manifest.permissions.http is not None},
        allowed=list(in_words(manifest, config.endpoint(entry.name))),
        locator=manifest.locator.description,
        options=[
            {"name": name, **option.model_dump()} for name, option in manifest.options.items()
        ],
        triggers={name: trigger.description for name, trigger in manifest.triggers.items()},
    )


def in_words(manifest: Manifest, endpoint: str | None) -> Iterator[str]:
    asked = manifest.permissions
    for path in asked.filesystem.read:
        if path != "locator":
            yield f"Read everything under {path}"
        elif manifest.locator.default:
            yield f"Read the folder or file that you name, or else {', '.join(manifest.locator.default)}"
        else:
            yield "Read the folder or file that you name"
    if asked.http:
        yield from _network(asked.http, endpoint)
    if asked.process:
        programs = ", ".join(asked.process)
        yield f"Run {programs}, which is full access to your account: programs are not sandboxed"
    if asked.env:
        yield f"See the environment variables {', '.join(asked.env)}"


def _network(asked: Http, endpoint: str | None) -> Iterator[str]:
    base = (
        endpoint
        or asked.base_url
        or (None if asked.hosts else "the server that you set under [endpoints]")
    )
    origins = [*([base] if base else []), *(f"https://{host}" for host in asked.hosts)]
    yield f"Send {', '.join(asked.methods)} requests to {', '.join(origins)}"
    if asked.auth and base:
        whose = " or ".join(asked.credential_env) or "your credential"
        yield f"Have {whose} attached to requests to {base} only; the source never sees it"
