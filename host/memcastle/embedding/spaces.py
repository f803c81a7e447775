"""Find the space that holds a profile's vectors, without starting its provider."""

from memcastle.config.config import Config
from memcastle.config.profiles import Profile, all_profiles
from memcastle.embedding.embedder import model_name, space_id
from memcastle.model.errors import MemcastleError
from memcastle.model.vectors import Space
from memcastle.palace.backend import Vectors


def space_of(config: Config, profile: Profile) -> str:
    """Return the id of a profile's space. Raise if its model is local, and the files cannot be read."""
    if profile.provider == "local":
        from memcastle.embedding.model_files import ModelFiles  # A palace without vectors never needs it.

        return space_id(profile, *ModelFiles(config, profile).digests(), profile.pooling)
    # The files of any other model are out of reach, so it is known by its name and by who runs it.
    origin = profile.command if profile.provider == "command" else profile.url
    return space_id(profile, origin, profile.model)


def stored_space(config: Config, profile: Profile, vectors: Vectors) -> Space | None:
    """Return the palace's space for a profile, or `None` if it has no vectors that the profile could search now."""
    spaces = vectors.spaces() if profile.is_on else []
    if not spaces:
        return None
    try:
        wanted = space_of(config, profile)
    except MemcastleError:
        return None
    return next((space for space in spaces if space.id == wanted), None)


def unused_spaces(config: Config, vectors: Vectors) -> list[Space]:
    """Return the palace's spaces that belong to none of the profiles."""
    unused = vectors.spaces()
    for profile in all_profiles(config.settings.embeddings):
        try:
            used = space_of(config, profile)
        except MemcastleError:
            # Its files are away, as after the cache was emptied. Any space of that model may be the profile's.
            unused = [space for space in unused if space.model != model_name(profile)]
        else:
            unused = [space for space in unused if space.id != used]
    return unused
