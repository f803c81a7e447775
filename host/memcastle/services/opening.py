"""Choose the backend that the settings name, and the queue that goes with it."""

from importlib.util import find_spec

from memcastle.config.config import Config
from memcastle.jobs.queue import PalaceQueue, Queue
from memcastle.model.errors import InvalidInput
from memcastle.palace.backend import Backend

ENTRY_POINTS = "memcastle.backends"
_POSTGRES = ("postgresql", "postgres")


def open_palace(config: Config) -> Backend:
    store, folder, machine = config.settings.store, config.palace_path, config.machine
    if store.url is None:
        from memcastle.palace.sqlite import SqlitePalace

        return SqlitePalace(folder, machine)
    if _scheme(config) in _POSTGRES:
        _need_drivers()
        from memcastle.palace.postgres import PostgresPalace

        return PostgresPalace(store.url, folder, machine)
    from importlib.metadata import entry_points

    others = entry_points(group=ENTRY_POINTS)
    if (scheme := _scheme(config)) not in others.names:
        raise InvalidInput(
            "store::unknown_backend",
            f"no backend is installed for {scheme}:// URLs",
            f"There are backends for: {', '.join(['postgresql', *others.names])}.",
        )
    palace: Backend = others[scheme].load()(store.url, folder, machine)
    return palace


def open_queue(config: Config, palace: Backend) -> Queue:
    if _scheme(config) not in _POSTGRES:
        return PalaceQueue(palace.jobs)
    from memcastle.jobs.distributed import ProcrastinateQueue

    return ProcrastinateQueue(palace, config.settings.jobs)


def _scheme(config: Config) -> str:
    return (config.settings.store.url or "").partition("://")[0].lower()


def _need_drivers() -> None:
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
