"""Ed25519 keys and signatures. Keys are 32 bytes in padded base64; a private key is its seed.

`cryptography` and pydantic are imported inside functions, since they are slow to load and most commands verify nothing.
"""

import base64
import hashlib
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from memcastle_registry.errors import PackageError

if TYPE_CHECKING:
    from memcastle_registry.models import Signature

_KEY_BYTES = 32
_SIGNATURE_BYTES = 64

_PRIME = 2**255 - 19
# The y coordinates of the points of small order. With such a key, anyone can sign anything.
_ORDER_8 = 0x05FC536D880238B13933C6D305ACDFD5F098EFF289F4C345B027B2C28F95E826
_WEAK = {0, 1, _PRIME - 1, _ORDER_8, _PRIME - _ORDER_8}


def check_public_key(text: str) -> str:
    """Return a public key in its canonical spelling. Raises `ValueError` if it is malformed or weak."""
    raw = _decode(text.strip(), _KEY_BYTES)
    if raw is None or _is_weak(raw):
        raise ValueError("must be a public key, as `memcastle source keygen` prints it")
    return _encode(raw)


def key_id(public_key: str) -> str:
    """Return the short id by which signatures name a public key."""
    return hashlib.sha256(base64.b64decode(public_key)).hexdigest()[:16]


class SigningKey:
    """A private key, read from the text of a key file."""

    def __init__(self, text: str) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        seed = _decode(text.strip().lstrip("\ufeff"), _KEY_BYTES)
        if seed is None:
            raise PackageError(
                "source::signing_failed", "that is not a key file", "Make one with `memcastle source keygen`."
            )
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = _encode(self._key.public_key().public_bytes_raw())

    def sign(self, message: bytes) -> "Signature":
        """Return this key's signature of `message`."""
        from memcastle_registry.models import Signature

        return Signature(key=key_id(self.public_key), value=_encode(self._key.sign(message)))


def new_private_key() -> str:
    """Return a random private key, as a key file holds it."""
    return _encode(os.urandom(_KEY_BYTES))


def verify(signature: "Signature", message: bytes, trusted_keys: Iterable[str]) -> bool | None:
    """Return whether a signature is valid, or `None` if the key that it names is not trusted."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    public_key = next((key for key in trusted_keys if key_id(key) == signature.key), None)
    if public_key is None:
        return None
    value = _decode(signature.value, _SIGNATURE_BYTES)
    # The first half of a signature is a point, as a public key is.
    if value is None or _is_weak(value[:_KEY_BYTES]):
        return False
    try:
        Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key)).verify(value, message)
    except InvalidSignature:
        return False
    return True


def _is_weak(point: bytes) -> bool:
    """Return whether an encoded point has small order."""
    y = int.from_bytes(point, "little") & ~(1 << 255)  # The top bit is the sign of x.
    return y % _PRIME in _WEAK


def _encode(raw: bytes) -> str:
    return base64.b64encode(raw).decode()


def _decode(text: str, length: int) -> bytes | None:
    """Return the bytes that `text` encodes, or `None` unless it is base64 for exactly `length` of them."""
    try:
        raw = base64.b64decode(text, validate=True)
    except ValueError:
        return None
    return raw if len(raw) == length else None
