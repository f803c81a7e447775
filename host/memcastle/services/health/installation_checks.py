"""Check for the dependencies that are left out on a platform for which they have no wheel."""

from collections.abc import Iterator
from importlib.util import find_spec

from memcastle.config.profiles import all_profiles
from memcastle.embedding.providers import missing_runtime
from memcastle.model.status import Finding
from memcastle.services.context import Context

# By module: the name to install, and what is slower without it.
_SPEED_UPS = {"ahocorasick_rs": ("ahocorasick-rs", "redaction")}


def check_installation(context: Context) -> Iterator[Finding]:
    """Yield a warning for each optional dependency that is not installed."""
    yield from _check_model_runtime(context)
    for module, (package, feature) in _SPEED_UPS.items():
        if find_spec(module) is None:
            summary = f"{package} is not installed, so {feature} is slower"
            help = f"Run `pip install {package}`, or use a Python for which it has a wheel."
            yield Finding("installation", "speed_up_missing", "warning", summary, help)


def _check_model_runtime(context: Context) -> Iterator[Finding]:
    """Yield a finding if local models cannot run. It is a warning only for someone who has chosen or used one."""
    embeddings = context.config.settings.embeddings
    errors = map(missing_runtime, all_profiles(embeddings))
    error = next(filter(None, errors), None)
    if error is None:
        return
    if embeddings.given() or context.palace.vectors.spaces():
        yield Finding("installation", "runtime_missing", "warning", error.message, error.help)
    else:
        summary = "`memcastle embed` is optional, and would need `pip install onnxruntime`"
        yield Finding("installation", "runtime_missing", "skipped", summary)
