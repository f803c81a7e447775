"""The state of each embedding profile. No provider is called, and no model is fetched."""

from collections.abc import Iterator

from memcastle.config.profiles import Profile, all_profiles
from memcastle.embedding.embedder import model_name
from memcastle.embedding.providers import missing_runtime, open_embedder, why_off
from memcastle.embedding.spaces import stored_space
from memcastle.model.errors import MemcastleError
from memcastle.model.queries import Filter
from memcastle.model.status import Finding, ProfileStatus, StoreInfo
from memcastle.model.text import count
from memcastle.services.context import Context


def profile_statuses(context: Context, store: StoreInfo) -> list[ProfileStatus]:
    """Return each profile with how many drawers it has embedded, the default first."""
    return [_status_of(context, profile, store) for profile in all_profiles(context.config.settings.embeddings)]


def _status_of(context: Context, profile: Profile, store: StoreInfo) -> ProfileStatus:
    vectors = context.palace.vectors
    space = stored_space(context.config, profile, vectors)
    embedded = 0
    if space:
        # `store` counts by the model's name, which two profiles may share.
        _, missing = vectors.missing(space.id, Filter(historical=True), 1)
        embedded = max(store.drawers + store.historical_drawers - missing, 0)
    return ProfileStatus(
        name=profile.name,
        provider=profile.provider,
        model=model_name(profile) if profile.is_on else profile.model,
        is_default=profile.is_default,
        drawers=embedded,
    )


def check_embeddings(context: Context) -> Iterator[Finding]:
    """Yield a finding for each profile, and a warning if there are several and none is the default."""
    embeddings = context.config.settings.embeddings
    if embeddings.is_off:
        summary = "`embeddings.provider` is none, which turns every profile off"
        if embeddings.profiles:
            yield Finding("embeddings", "off", "warning", summary, "Remove that setting to use them.")
        else:
            yield Finding("embeddings", "off", "skipped", summary)
        return
    if not embeddings.has_default:
        summary = "no profile is the default, so the daemon embeds only for miners that name one"
        help = f"Set `embeddings.default` to one of: {', '.join(embeddings.profile_names)}."
        yield Finding("embeddings", "no_default", "warning", summary, help)
    store = context.palace.info()
    for profile in all_profiles(embeddings):
        yield _check_profile(context, profile, store)


def _check_profile(context: Context, profile: Profile, store: StoreInfo) -> Finding:
    label = f"the profile {profile.name}"
    if not profile.is_on:
        cause, _ = why_off(profile)
        return Finding("embeddings", "profile", "skipped", f"{label} makes no vectors: {cause}")
    if missing_runtime(profile):  # The check of the installation says how to get it.
        return Finding("embeddings", "profile", "skipped", f"{label} needs onnxruntime")
    try:
        open_embedder(context.config, profile).close()
    except MemcastleError as error:
        return Finding("embeddings", "profile", "error", f"{label}: {error.message}", error.help)
    drawers = _status_of(context, profile, store).drawers
    if drawers:
        summary = f"{label} has embedded {count(drawers, 'drawer')} with {model_name(profile)}"
    else:
        summary = f"{label} has embedded nothing; `memcastle embed{profile.flag}` is optional"
    return Finding("embeddings", "profile", "ok", summary)
