"""Choose the backend that the settings name."""

from memcastle.config.machine import machine_id
from memcastle.config.settings import Config
from memcastle.palace.backend import Backend
from memcastle.palace.sqlite import SqlitePalace


def open_palace(config: Config) -> Backend:
    return SqlitePalace(config.palace_path, machine_id())
