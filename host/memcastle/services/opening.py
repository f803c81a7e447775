"""Choose the backend that the settings name, and the queue that goes with it.

Each backend is imported only once it is chosen, since the others would slow start-up or may not be installed.
"""

from typing import TYPE_CHECKING

from memcastle.config.config import Config
from memcastle.model.errors import InvalidInput
from memcastle.palace.backend import Backend

if TYPE_CHECKING:
    from memcastle.jobs.queue import Queue

ENTRY_POINTS = "memcastle.backends"
_POSTGRES_SCHEMES = ("postgresql", "postgres")


def open_palace(config: Config) -> Backend:
    """Open the palace: in SQLite if there is no `store.url`, or else with the backend for the URL's scheme."""
    url = config.settings.store.url
    folder = config.palace_path
    machine = config.machine
    if url is None:
        from memcastle.palace.sqlite import SqlitePalace

        return SqlitePalace(folder, machine)

    scheme = _scheme(config)
    if scheme in _POSTGRES_SCHEMES:
        _check_postgres_drivers()
        from memcastle.palace.postgres import PostgresPalace

        return PostgresPalace(url, folder, machine)

    from importlib.metadata import entry_points

    plugins = entry_points(group=ENTRY_POINTS)
    if scheme not in plugins.names:
        raise InvalidInput(
            "store::unknown_backend",
            f"no backend is installed for {scheme}:// URLs",
            f"There are backends for: {', '.join(['postgresql', *plugins.names])}.",
        )
    open_backend = plugins[scheme].load()
    palace: Backend = open_backend(url, folder, machine)
    return palace


def open_queue(config: Config, palace: Backend) -> "Queue":
    """Return the queue for a palace's jobs: Procrastinate's in PostgreSQL, and the palace's own elsewhere."""
    if _scheme(config) not in _POSTGRES_SCHEMES:
        from memcastle.jobs.queue import PalaceQueue

        return PalaceQueue(palace.jobs)
    from memcastle.jobs.distributed import ProcrastinateQueue

    return ProcrastinateQueue(palace, config.settings.jobs)


def _scheme(config: Config) -> str:
    return (config.settings.store.url or "").partition("://")[0].lower()


def _check_postgres_drivers() -> None:
    from importlib.util import find_spec

    try:
        import psycopg  # noqa: F401

        missing = None if find_spec("procrastinate") else "procrastinate"
    except ImportError:
        missing = "psycopg"
    if missing:
        raise InvalidInput(
            "store::driver_missing",
            f"a palace in PostgreSQL needs {missing}, which is not installed",
            'In memcastle\'s folder, run `pip install ".[postgres]"`.',
        )
