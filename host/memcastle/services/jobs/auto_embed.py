"""The rule by which a worker embeds new drawers unasked."""

import logging
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from memcastle.config.config import Config
from memcastle.config.profiles import all_profiles
from memcastle.embedding.providers import missing_runtime
from memcastle.model import limits
from memcastle.model.errors import Conflict, InvalidInput, has_code
from memcastle.model.job_kinds import EmbedJob
from memcastle.model.jobs import FINISHED
from memcastle.model.queries import Filter
from memcastle.model.schedules import backoff_delay
from memcastle.services.context import Context
from memcastle.services.jobs.embed_plan import miners_with_profiles, plan_jobs

log = logging.getLogger(__name__)

_PRIORITY = -limits.PRIORITY
_POLL_SECS = 2
_FIRST_RETRY = timedelta(minutes=1)
_LONGEST_RETRY = timedelta(hours=1)


@dataclass
class _Turn:
    """Where one profile stands."""

    is_due: bool = True
    job_id: str | None = None
    failures: int = 0
    not_before: float = 0.0
    """The monotonic time at which its wait after a failure ends."""


class AutoEmbedding:
    """Queues embed jobs as a worker starts, and whenever drawers have changed, for the default profile and the miners'.

    After a failure a profile waits longer each time, and holds up no other.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._position: int | None = None  # In the palace's changes.
        self._settings: object = None
        self._turns: dict[str, _Turn] = {}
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
        self._next_poll = now + _POLL_SECS

        palace = self._context.palace
        changes, self._position = palace.changes.after(self._position or palace.changes.latest())
        have_drawers_changed = any(change.kind in ("drawer", "resync") for change in changes)
        for turn in self._turns.values():
            turn.is_due = turn.is_due or have_drawers_changed
            self._follow_job(turn, now)

        ready = [
            name for name, turn in self._turns.items() if turn.is_due and not turn.job_id and now >= turn.not_before
        ]
        if ready and palace.drawers.newest(Filter(historical=True), 1):
            jobs = self._plan()
            for name in ready:
                if name in jobs:
                    self._turns[name].job_id = self._context.enqueue(jobs[name], _PRIORITY).id
                self._turns[name].is_due = False

    def _start_over(self, config: Config) -> None:
        """Make every profile that is to be kept up due at once. A job that is under way is still waited for."""
        earlier = defaultdict(_Turn, self._turns)
        self._turns = {name: _Turn(job_id=earlier[name].job_id) for name in _automatic_profiles(config)}
        self._next_poll = 0.0

    def _follow_job(self, turn: _Turn, now: float) -> None:
        """Take note if a profile's last job has ended, and of how long to wait if it has failed."""
        job = self._context.palace.jobs.get(turn.job_id) if turn.job_id else None
        if job and job.status not in FINISHED:
            return
        turn.job_id = None
        if job and job.status == "failed":
            turn.not_before = now + backoff_delay(_FIRST_RETRY, _LONGEST_RETRY, turn.failures).total_seconds()
            turn.failures += 1
            turn.is_due = True
        elif job:
            turn.failures = 0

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
