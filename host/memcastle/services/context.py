"""What the services share: the configuration, the palace and the memory mode."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from memcastle.config.settings import Config
from memcastle.model import limits
from memcastle.model.errors import Forbidden, invalid
from memcastle.palace.backend import Backend

if TYPE_CHECKING:
    from memcastle.catalog.catalog import Catalog

Mode = Literal["full", "read_only", "disabled"]


@dataclass
class Context:
    load: Callable[[], Config]
    config: Config
    palace: Backend
    mode: Mode
    requested_by: str

    @cached_property
    def catalog(self) -> "Catalog":
        from memcastle.catalog.catalog import Catalog

        return Catalog(self.config)

    @contextmanager
    def editing_config(self) -> Iterator[Any]:
        """Edit the config file, then work with what it now says."""
        from memcastle.config.edit import editing_config

        with editing_config(self.config) as document:
            yield document
        self.config = self.load()
        vars(self).pop("catalog", None)

    def to_read(self) -> Backend:
        return self._unless("disabled")

    def to_write(self) -> Backend:
        return self._unless("disabled", "read_only")

    def _unless(self, *modes: Mode) -> Backend:
        if self.mode in modes:
            raise Forbidden(
                "mode::forbidden",
                f"the memory mode is {self.mode}",
                "Change `--mode` or MEMCASTLE_MODE.",
            )
        return self.palace


def read_mode(text: str) -> Mode:
    match text.strip().lower().replace("-", "_") or "full":
        case "full" | "read_only" | "disabled" as mode:
            return mode
    raise invalid(f"{text!r} is not a memory mode", "The modes are full, read_only and disabled.")


def read_limit(limit: int, default: int) -> int:
    """0 asks for the default, and more than the most for the most."""
    if limit < 0:
        raise invalid("the limit is negative", f"Give a number from 1 to {limits.RESULTS}.")
    return min(limit or default, limits.RESULTS)
