"""The export format: JSON values, each with a `type`."""

from collections.abc import Iterator
from typing import Any

from memcastle import __version__
from memcastle.palace.backend import Backend

FORMAT = 1


def export(palace: Backend, historical: bool) -> Iterator[dict[str, Any]]:
    palace.machine()  # A palace that cannot be opened fails here, before anything is written.
    yield {
        "type": "header",
        "format": FORMAT,
        "memcastle": __version__,
        "include_historical": historical,
    }
    for drawer in palace.drawers.every(historical=historical):
        yield {"type": "drawer", **drawer.to_json()}
