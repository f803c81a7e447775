"""The rule by which a worker embeds new drawers unasked."""

import logging
import time
from collections import defaultdict

from memcastle.config.config import Config
from memcastle.config.profiles import all_profiles
from memcastle.embedding.providers import missing_runtime
from memcastle.model import limits
from memcastle.model.errors import Conflict, InvalidInput, has_code
from memcastle.model.job_kinds import EmbedJob
from memcastle.model.queries import Filter
from memcastle.services.context import Context
from memcastle.services.jobs.embed_plan import miners_with_profiles, plan_jobs
from memcastle.services.jobs.turns import POLL_SECS, DrawerChanges, Turn

log = logging.getLogger(__name__)

_PRIORITY = -limits.PRIORITY


class AutoEmbedding:
    """Queues embed jobs as a worker starts, and whenever drawers have changed, for the default profile and the miners'.

    After a failure a profile waits longer each time, and holds up no other.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._drawers = DrawerChanges(context.palace)
        self._settings: object = None
        self._turns: dict[str, Turn] = {}
        """By the name of each profile that is to be kept up."""
        self._next_poll = 0.0

    def tick(self) -> None:
        """Queue a job for each profile that is due, once its last one has ended. It is cheap to call often."""
        config = self._context.config
        settings = (config.settings.embeddings, config.toml.values.get("miners"))
        if settings != self._settings:
            self._settings = settings
            self._start_over(config)
        now = time.monotonic()
        if not self._turns or now < self._next_poll:
            return
        self._next_poll = now + POLL_SECS

        palace = self._context.palace
        have_drawers_changed = self._drawers.have_changed()
        for turn in self._turns.values():
            turn.is_due = turn.is_due or have_drawers_changed
            turn.follow_job(palace.jobs, now)

        ready = [name for name, turn in self._turns.items() if turn.is_ready(now)]
        if ready and palace.drawers.newest(Filter(historical=True), 1):
            jobs = self._plan()
            for name in ready:
                if name in jobs:
                    self._turns[name].job_id = self._context.enqueue(jobs[name], _PRIORITY).id
                self._turns[name].is_due = False

    def _start_over(self, config: Config) -> None:
        """Make every profile that is to be kept up due at once. A job that is under way is still waited for."""
        earlier = defaultdict(Turn, self._turns)
        self._turns = {name: Turn(job_id=earlier[name].job_id) for name in _automatic_profiles(config)}
        self._next_poll = 0.0

    def _plan(self) -> dict[str, EmbedJob]:
        """Return the job of each profile. If the backend cannot keep them apart, stop until the settings change."""
        try:
            return plan_jobs(self._context)
        except Conflict as error:
            if not has_code(error, "store::unsupported"):
                raise
            log.warning("nothing will be embedded: %s. %s", error.message, error.help)
            self._next_poll = float("inf")
            return {}


def _automatic_profiles(config: Config) -> list[str]:
    """Return the names of the profiles that are kept up unasked, and log what keeps any from it."""
    embeddings = config.settings.embeddings
    try:
        of_miners = {miner.embedding_profile for miner in miners_with_profiles(config)}
    except InvalidInput as invalid:
        log.warning("nothing will be embedded: %s. %s", invalid.message, invalid.help)
        return []
    names = []
    for profile in all_profiles(embeddings):
        is_wanted = profile.name in of_miners or (profile.is_default and embeddings.has_default)
        if not (is_wanted and profile.is_on):
            continue
        error = missing_runtime(profile)
        if error:
            log.warning("nothing will be embedded with the profile %s: %s. %s", profile.name, error.message, error.help)
        else:
            names.append(profile.name)
    return names
