"""Embedding profiles: each is a model with the provider that runs it, put together from `[embeddings]`."""

from memcastle.config.settings import FLAT_PROFILE, LOCAL_PROVIDER, EmbedderKeys, EmbeddingsTable, ProviderTable
from memcastle.model.errors import InvalidInput
from memcastle.model.text import did_you_mean, shorten

_NAME_CHARS = 80
_INHERITED_KEYS = {"threads", "batch_size", "timeout_secs"}
"""The flat keys that hold for every provider without its own. An address or a credential never does."""


class Profile(EmbedderKeys):
    """All the settings of one profile, under the names of the flat keys. So `provider` is the provider's type."""

    name: str
    provider_name: str | None
    """`None` for the profile that the flat keys make."""
    is_default: bool

    @property
    def is_on(self) -> bool:
        """Whether memcastle makes this profile's vectors itself."""
        return self.provider not in ("none", "external")

    @property
    def flag(self) -> str:
        """What a command needs at its end to choose this profile."""
        return "" if self.is_default else f" --profile {self.name}"

    def key(self, name: str) -> str:
        """Return the full name by which the config sets one of these settings, for a message."""
        if self.provider_name is None or (name == "provider" and self.provider == "none"):
            return f"embeddings.{name}"
        if name == "provider":
            name = "type"
        if name in ProviderTable.types():
            return f"embeddings.providers.{self.provider_name}.{name}"
        return f"embeddings.profiles.{self.name}.{name}"


def all_profiles(embeddings: EmbeddingsTable) -> list[Profile]:
    """Return every profile, the default one first."""
    profiles = [_build(embeddings, name) for name in embeddings.profile_names]
    return sorted(profiles, key=lambda profile: not profile.is_default)


def choose_profile(embeddings: EmbeddingsTable, name: str | None = None) -> Profile:
    """Return the profile of this name, or without one the default. Raise `embed::unknown_profile` if there is none."""
    wanted = (name or "").strip().lower() or embeddings.default or FLAT_PROFILE
    known = embeddings.profile_names
    if wanted not in known:
        raise InvalidInput(
            "embed::unknown_profile",
            f"there is no embedding profile {shorten(wanted, _NAME_CHARS)!r}",
            f"{did_you_mean(wanted, known)}The profiles are: {', '.join(known)}.",
        )
    return _build(embeddings, wanted)


def _build(embeddings: EmbeddingsTable, name: str) -> Profile:
    """Gather the settings of a known profile from its own table, its provider's and the flat keys."""
    table = embeddings.profiles.get(name)
    if table is None:
        values = {key: getattr(embeddings, key) for key in EmbedderKeys.types()}
    else:
        provider = embeddings.providers.get(table.provider) or ProviderTable(type=LOCAL_PROVIDER)
        values = {key: getattr(embeddings, key) for key in _INHERITED_KEYS}
        values |= {key: value for key, value in provider.values().items() if key != "type" and value is not None}
        values |= table.values()
        values["provider"] = "none" if embeddings.is_off else provider.type
    provider_name = table.provider if table else None
    is_default = name == (embeddings.default or FLAT_PROFILE)
    return Profile(name=name, provider_name=provider_name, is_default=is_default, **values)
