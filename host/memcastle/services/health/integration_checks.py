"""Check the integrations with coding agents."""

from collections.abc import Iterator

from memcastle.model.status import Finding
from memcastle.services.context import Context
from memcastle.services.integrations.integrations import IntegrationInfo, Integrations

_AREA = "integrations"


def check_integrations(context: Context) -> Iterator[Finding]:
    """Yield how each installed integration stands, and name the agents on this machine that have none."""
    integrations = Integrations(context).list()
    for info in integrations:
        if info.state == "installed":
            yield _working(context, info)
        elif info.state != "not_installed":
            yield from _problems(info)
    unwired = [info.agent for info in integrations if info.found and info.state == "not_installed"]
    if unwired:
        summary = f"memcastle is not installed in {', '.join(unwired)}"
        yield Finding(_AREA, "not_installed", "skipped", summary, "`memcastle integration install` does that.")


def _working(context: Context, info: IntegrationInfo) -> Finding:
    if info.source and context.catalog.get(info.source).state != "enabled":
        summary = f"{info.agent} can search and remember, but its transcripts are not mined"
        return Finding(_AREA, "source_not_enabled", "skipped", summary, f"Run `memcastle source enable {info.source}`.")
    return Finding(_AREA, "installed", "ok", f"memcastle is installed in {info.agent}")


def _problems(info: IntegrationInfo) -> Iterator[Finding]:
    help = f"Run `memcastle integration update {info.id}`."
    if info.state == "modified":
        help += " It puts back what is missing, and keeps what you have edited."
    for problem in info.problems:
        summary = f"the integration with {info.agent} is {info.state}: {problem}"
        yield Finding(_AREA, info.state, "error" if info.state == "unavailable" else "warning", summary, help)
