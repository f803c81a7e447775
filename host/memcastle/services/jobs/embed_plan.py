"""Decide which profile embeds which drawers when none is named: the profile of their miner, or else the default."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from memcastle.config.config import Config
from memcastle.config.profiles import Profile, choose_profile
from memcastle.embedding.embedder import model_fingerprint
from memcastle.model.errors import MemcastleError
from memcastle.model.job_kinds import EmbedJob
from memcastle.model.status import Finding
from memcastle.palace.optional import OWNERS, WRITTEN
from memcastle.services.context import Context

if TYPE_CHECKING:
    from memcastle.config.automation import MinerEntry


def miners_with_profiles(config: Config) -> "list[MinerEntry]":
    """Return the miners that name a profile. Unless there is one, a mistake among the miners stops no embedding."""
    written = config.toml.values.get("miners")
    entries = written if isinstance(written, list) else []
    if not any(isinstance(entry, dict) and "embedding_profile" in entry for entry in entries):
        return []
    return [miner for miner in config.automation.miners.values() if miner.embedding_profile]


def check_miners_profiles(context: Context) -> Iterator[Finding]:
    """Yield an error for each miner that names an unknown profile."""
    for miner in miners_with_profiles(context.config):
        try:
            choose_profile(context.config.settings.embeddings, miner.embedding_profile)
        except MemcastleError as error:
            summary = f"what {miner.name} mines is not embedded: {error.message}"
            yield Finding("miners", "unknown_profile", "error", summary, error.help)


def plan_jobs(context: Context, wing: str | None = None) -> dict[str, EmbedJob]:
    """Return a job for each profile that has drawers to look after, by the profile's name, the default first.

    The drawers of a miner whose profile is unknown are in no job, since they were not meant for the default.
    """
    embeddings = context.config.settings.embeddings
    default = choose_profile(embeddings)
    miners = [miner for miner in miners_with_profiles(context.config) if miner.embedding_profile != default.name]
    if not miners:
        return {default.name: embed_job(default, wing=wing)}

    from memcastle.automation.miners import identities_of  # Slow to import, and few miners name a profile.

    OWNERS.require(context.palace, "give a miner an embedding profile of its own")
    # The default's identities are listed too, so that one which is first mined while its job runs is not taken for its.
    mined = context.palace.runs.sources()
    owners: dict[str | None, set[str]] = defaultdict(set)
    for miner in miners:
        owners[miner.embedding_profile] |= identities_of(miner, mined, context.catalog, context.palace.jobs)
    others = {source.id for source in mined}.difference(*owners.values())

    jobs = {default.name: embed_job(default, wing=wing, owners=[WRITTEN, *sorted(others)])}
    for name in embeddings.profile_names:
        if owners[name]:
            jobs[name] = embed_job(choose_profile(embeddings, name), wing=wing, owners=sorted(owners[name]))
    return jobs


def embed_job(profile: Profile, *, wing: str | None = None, owners: Sequence[str] = ()) -> EmbedJob:
    """Return a job for a profile. That of the flat keys goes unnamed, so that a worker without profiles can run it."""
    name = profile.name if profile.provider_name else None
    return EmbedJob(model=model_fingerprint(profile), wing=wing, profile=name, owners=list(owners))
