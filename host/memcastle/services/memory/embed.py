"""The job that embeds drawers, and the test of a profile."""

import time
from contextlib import closing
from dataclasses import replace

from memcastle.config.profiles import Profile, all_profiles, choose_profile
from memcastle.config.settings import FLAT_PROFILE
from memcastle.embedding.backfill import PROBE, Backfill
from memcastle.embedding.embedder import Embedder, check_dimensions, model_fingerprint, model_name, not_configured
from memcastle.embedding.providers import open_embedder
from memcastle.embedding.queries import QUERY_CHARS
from memcastle.embedding.spaces import stored_space, unused_spaces
from memcastle.jobs.lease import Lease
from memcastle.model.errors import invalid
from memcastle.model.events import Observer
from memcastle.model.job_kinds import EmbedJob
from memcastle.model.jobs import Job
from memcastle.model.queries import Filter
from memcastle.model.status import EmbeddingTest
from memcastle.model.text import count, storable
from memcastle.services.context import Context
from memcastle.services.jobs.embed_plan import check_miners_profiles, embed_job, plan_jobs
from memcastle.services.jobs.giving_way import report_and_give_way
from memcastle.services.memory.hierarchy import Wings

_REFRESHES = ("missing", "stale", "all")


def embed(
    context: Context, profile_name: str | None, wing: str | None, refresh: str, detach: bool, observer: Observer
) -> Job:
    """Embed the drawers that lack vectors and return the completed job or, with `detach`, queue the job.

    A profile that is named embeds them all. Otherwise the default does, except those of miners that have their own
    profile. Each of those gets a further job, which refreshes nothing.
    """
    context.writable_palace()
    refresh = refresh.strip().lower()
    if refresh not in _REFRESHES:
        raise invalid(f"{refresh[:80]!r} is not a way to refresh", f"They are: {', '.join(_REFRESHES)}.")
    profile = choose_profile(context.config.settings.embeddings, profile_name)
    open_embedder(context.config, profile).close()  # Raises now, so that a bad setting leaves no job behind.
    if wing:
        wing = Wings(context).get(wing).name
    if profile_name:
        kinds = {profile.name: embed_job(profile, wing=wing)}
    else:
        kinds = plan_jobs(context, wing)
        for finding in check_miners_profiles(context):
            observer.log("warning", f"{finding.summary}. {finding.remediation}")

    kind = replace(kinds.pop(profile.name), refresh=refresh)
    job = context.enqueue(kind) if detach else context.run_now(kind, observer)
    for name, further_kind in kinds.items():
        if choose_profile(context.config.settings.embeddings, name).is_on:
            _embed_for_miners(context, name, further_kind, detach, observer)
    return job


def _embed_for_miners(context: Context, profile_name: str, kind: EmbedJob, detach: bool, observer: Observer) -> None:
    """Run or queue the job of a profile that miners name, and tell the user of it."""
    if detach:
        observer.notice(f"Queued job {context.enqueue(kind).id} for the miners with the profile {profile_name}.")
        return
    result = context.run_now(kind, observer).result
    if result and result["drawers"]:
        observer.notice(f"Embedded {count(result['drawers'], 'drawer')} of the miners with the profile {profile_name}.")


def try_profile(context: Context, profile_name: str | None, text: str | None, observer: Observer) -> EmbeddingTest:
    """Have a profile's provider embed one text, and check the vector's size. Nothing is stored."""
    vectors = context.readable_palace().vectors
    profile = choose_profile(context.config.settings.embeddings, profile_name)
    text = PROBE if text is None else storable(text).strip()[:QUERY_CHARS]
    if not text:
        raise invalid("the text to embed is blank", "Give some words, or leave the text out.")
    with closing(open_embedder(context.config, profile)) as embedder:
        embedder.prepare(observer.notice)
        began = time.monotonic()
        embedded = embedder.embed([text])
        seconds = round(time.monotonic() - began, 3)
    space = stored_space(context.config, profile, vectors)
    dimensions = check_dimensions(embedded, space.dimensions if space else profile.dimensions, profile)
    return EmbeddingTest(profile.name, profile.provider, model_name(profile), dimensions, seconds)


def run_embed(context: Context, kind: EmbedJob, lease: Lease, observer: Observer) -> None:
    """Do the work of an embed job. One that is resumed adds to the counts of its earlier attempts."""
    palace = context.palace
    profile = _profile_of(context, kind)
    job = lease.job
    where = Filter(wing=kind.wing, historical=True)
    earlier = job.result or {}
    lease.result = {"model": model_name(profile), "drawers": 0, "passages": 0, "embedded": 0, "refused": 0} | earlier

    on_progress = report_and_give_way(context, job, observer)

    if not palace.drawers.newest(where, 1):
        return
    with closing(open_embedder(context.config, profile, is_background=job.background, sleep=lease.wait)) as embedder:
        embedder.prepare(observer.notice)
        if kind.refresh != "missing" and not earlier.get("refreshed"):
            _drop_vectors(context, profile, embedder, where, with_its_own=kind.refresh == "all")
            lease.result["refreshed"] = True
        backfill = Backfill(palace, embedder, profile, lease)
        try:
            backfill.run(where, kind.owners, on_progress)
            refused = backfill.counts["refused"]
            if refused:
                observer.log("warning", f"the provider refused {count(refused, 'passage')}, which only words will find")
        finally:
            lease.result |= {name: done + earlier.get(name, 0) for name, done in backfill.counts.items()}


def _profile_of(context: Context, kind: EmbedJob) -> Profile:
    """Return the profile that gives the vectors which a job asks for. Of several, that of the job's name is taken."""
    profiles = all_profiles(context.config.settings.embeddings)
    matching = {profile.name: profile for profile in profiles if model_fingerprint(profile) == kind.model}
    if not matching:
        cause = "no profile has the settings with which this job was queued"
        raise not_configured(cause, "Run `memcastle embed` again.")
    return matching.get(kind.profile or FLAT_PROFILE) or next(iter(matching.values()))


def _drop_vectors(context: Context, profile: Profile, embedder: Embedder, where: Filter, *, with_its_own: bool) -> None:
    """Delete the vectors that belong to no profile, and perhaps this one's. Those of other profiles stay."""
    # Nothing is thrown away for a provider that does not work.
    check_dimensions(embedder.embed([PROBE]), profile.dimensions, profile)
    vectors = context.palace.vectors
    for space in unused_spaces(context.config, vectors):
        vectors.drop(space.id, where)
    if with_its_own:
        vectors.drop(embedder.space, where)
