"""Whether a webhook's delivery comes from someone who has its secret. Nothing here does I/O."""

import base64
import hashlib
import hmac
from collections.abc import Mapping
from datetime import datetime, timedelta

from memcastle.config.automation import WebhookTrigger
from memcastle.model import limits, times
from memcastle.model.firings import Occasion

# For each way of authenticating: the header that holds the proof, and what stands before the proof in it.
_DEFAULTS = {"hmac-sha256": ("x-hub-signature-256", "sha256="), "token": ("x-memcastle-token", "")}
_OCCASION_ID_CHARS = 32


class Delivery:
    """One delivery to a trigger. Its body is signed piece by piece as it arrives, so that none of it is kept."""

    def __init__(self, trigger: WebhookTrigger, secret: str) -> None:
        self.trigger = trigger
        self._key = secret.encode(errors="surrogateescape")
        self._signature = hmac.new(self._key, digestmod="sha256")

    def add(self, piece: bytes) -> None:
        """Take the next piece of the body."""
        self._signature.update(piece)

    def is_genuine(self, headers: Mapping[str, str]) -> bool:
        """Return whether it carries the secret itself or, for `hmac-sha256`, its body's signature by the secret."""
        return _is_genuine(self.trigger, self._key, headers, self._signature.digest())


def _is_genuine(trigger: WebhookTrigger, key: bytes, headers: Mapping[str, str], signature: bytes) -> bool:
    """Return whether the headers hold the proof that the trigger asks for.

    `headers` have lower-case names, and values as Latin-1.
    """
    default_header, default_prefix = _DEFAULTS[trigger.auth]
    offered = headers.get(trigger.header or default_header, "").strip().encode("latin-1")
    prefix = default_prefix if trigger.prefix is None else trigger.prefix
    if trigger.auth != "hmac-sha256":
        proof = key
    elif trigger.encoding == "hex":
        proof = signature.hex().encode()
        # Hexadecimal may come in either letter case.
        offered = offered.lower()
        prefix = prefix.lower()
    else:
        proof = base64.b64encode(signature)
    return hmac.compare_digest(offered, prefix.encode() + proof)


def occasion_of(trigger: WebhookTrigger, headers: Mapping[str, str], now: datetime) -> Occasion | None:
    """Return the occasion by which a repeat of this delivery is known, or `None` if it has no id.

    The id is a stranger's text, so only a hash of it is kept.
    """
    delivery_id = headers.get(trigger.delivery_header, "").strip()
    if not delivery_id:
        return None
    digest = hashlib.sha256(delivery_id.encode()).hexdigest()
    forget_at = times.to_micros(now + timedelta(days=limits.DELIVERY_DAYS))
    return Occasion(digest[:_OCCASION_ID_CHARS], forget_at)
