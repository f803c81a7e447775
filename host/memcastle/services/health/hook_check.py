"""Report what has gone wrong in agents' hooks, which fail in silence."""

from collections.abc import Iterator

from memcastle.model.status import Finding
from memcastle.services.context import Context
from memcastle.services.hooks import failures

_FAILED_TO = {
    "event": "read its event",
    "digest": "inject the digest",
    "recall": "recall",
    "mining": "mine a transcript",
}


def check_hooks(context: Context) -> Iterator[Finding]:
    """Yield a warning for each task of a hook that failed the last time."""
    for failure in failures.recent(context.config.environ):
        if failure.step in _FAILED_TO:
            what = f"the hook of {failure.agent} failed to {_FAILED_TO[failure.step]}"
        else:
            what = "a hook failed to start"
        summary = f"{what} at {failure.at}: {failure.message} [{failure.code}]"
        yield Finding("hooks", failure.step, "warning", summary, failure.help)
