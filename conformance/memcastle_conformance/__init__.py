"""The conformance suite for sources. `memcastle source test` and the pytest plugin both call it.

To read it, start at `suite`, which sets each case up as a `scenario` and runs the `checks` on it.

The names load on first use: pytest imports this package at every start, in every project.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memcastle_conformance.reports import Outcome, Report
    from memcastle_conformance.suite import check_source

__all__ = ["Outcome", "Report", "check_source"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    module_name = "suite" if name == "check_source" else "reports"
    module = import_module(f"{__name__}.{module_name}")
    return getattr(module, name)
