"""Check the preferences for sources."""

from collections.abc import Iterator

from memcastle.config.preferences import find_layers
from memcastle.model.status import Finding
from memcastle.model.text import did_you_mean, shorten
from memcastle.services.context import Context

_NAME_CHARS = 80


def check_preferences(context: Context) -> Iterator[Finding]:
    """Warn of each name that is no source's. A mistake that keeps the preferences from being read is raised."""
    config = context.config
    layers = find_layers(config.file, config.toml, config.palace_path, config.folders)
    named = [(layer, name) for layer in layers for name in layer.read().sources]
    known = set(context.catalog.names())
    if any(name not in known for _, name in named):
        # A palace keeps what was mined by a source that has been removed, or that only another machine has.
        known.update(mined.source for mined in context.palace.runs.sources())
    unknown = [(layer, name) for layer, name in named if name not in known]
    for layer, name in unknown:
        summary = f"{layer.place_of('sources', name)}: there is no source {shorten(name, _NAME_CHARS)!r}"
        help = f"{did_you_mean(name, known)}See `memcastle sources`."
        yield Finding("preferences", "unknown_source", "warning", summary, help)
    if layers and not unknown:
        files = dict.fromkeys(str(layer.file) for layer in layers)
        yield Finding("preferences", "files", "ok", f"read from {' and '.join(files)}")
