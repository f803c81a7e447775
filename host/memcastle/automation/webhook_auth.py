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


def is_genuine(trigger: WebhookTrigger, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Return whether a delivery carries the secret itself or, for `hmac-sha256`, its body's signature by the secret.

    `headers` have lower-case names, and values as Latin-1.
    """
    default_header, default_prefix = _DEFAULTS[trigger.auth]
    offered = headers.get(trigger.header or default_header, "").strip().encode("latin-1")
    prefix = default_prefix if trigger.prefix is None else trigger.prefix
    key = secret.encode(errors="surrogateescape")
    if trigger.auth != "hmac-sha256":
        proof = key
    elif trigger.encoding == "hex":
        proof = hmac.digest(key, body, "sha256").hex().encode()
        # Hexadecimal may come in either letter case.
        offered = offered.lower()
        prefix = prefix.lower()
    else:
        proof = base64.b64encode(hmac.digest(key, body, "sha256"))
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
