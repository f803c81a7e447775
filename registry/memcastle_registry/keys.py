"""Ed25519 keys and signatures. Keys are 32 bytes in padded base64; a private key is its seed."""

import base64
import hashlib
import os
from collections.abc import Iterable

from memcastle_registry.errors import PackageError
from memcastle_registry.fields import Strict

_PRIME = 2**255 - 19
# The y coordinates of the points of small order. With such a key, anyone can sign anything.
_ORDER_8 = 0x05FC536D880238B13933C6D305ACDFD5F098EFF289F4C345B027B2C28F95E826
_WEAK = {0, 1, _PRIME - 1, _ORDER_8, _PRIME - _ORDER_8}


class Signature(Strict):
    key: str
    """The id of the public key."""
    value: str


def check_public_key(text: str) -> str:
    if (raw := _decode(text.strip(), 32)) is None or _is_weak(raw):
        raise ValueError("must be a public key, as `memcastle source keygen` prints it")
    return _encode(raw)


def key_id(public_key: str) -> str:
    return hashlib.sha256(base64.b64decode(public_key)).hexdigest()[:16]


class SigningKey:
    def __init__(self, text: str) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        if (seed := _decode(text.strip().lstrip("\ufeff"), 32)) is None:
            raise PackageError(
                "source::signing_failed", "that is not a key file", "Make one with `memcastle source keygen`."
            )
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = _encode(self._key.public_key().public_bytes_raw())

    def sign(self, message: bytes) -> Signature:
        return Signature(key=key_id(self.public_key), value=_encode(self._key.sign(message)))


def new_private_key() -> str:
    return _encode(os.urandom(32))


def verify(signature: Signature, message: bytes, trusted_keys: Iterable[str]) -> bool | None:
    """`None` if the key that it names is not trusted, so that nothing can be said."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    if (key := next((each for each in trusted_keys if key_id(each) == signature.key), None)) is None:
        return None
    if (value := _decode(signature.value, 64)) is None or _is_weak(value[:32]):
        return False
    try:
        Ed25519PublicKey.from_public_bytes(base64.b64decode(key)).verify(value, message)
    except InvalidSignature:
        return False
    return True


def _is_weak(point: bytes) -> bool:
    return (int.from_bytes(point, "little") & ~(1 << 255)) % _PRIME in _WEAK


def _encode(raw: bytes) -> str:
    return base64.b64encode(raw).decode()


def _decode(text: str, length: int) -> bytes | None:
    try:
        raw = base64.b64decode(text, validate=True)
    except ValueError:
        return None
    return raw if len(raw) == length else None
