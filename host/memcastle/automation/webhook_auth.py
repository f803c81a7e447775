"""Whether a webhook's delivery comes from someone who has its secret. Nothing here does I/O."""

import base64
import hashlib
import hmac
from collections.abc import Mapping
from datetime import datetime, timedelta

from memcastle.config.automation import WebhookTrigger
from memcastle.model import limits, times
from memcastle.model.firings import Occasion

_DEFAULTS = {"hmac-sha256": ("x-hub-signature-256", "sha256="), "token": ("x-memcastle-token", "")}


def is_genuine(trigger: WebhookTrigger, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """`headers` have lower-case names, and values as Latin-1."""
    header, prefix = _DEFAULTS[trigger.auth]
    offered = headers.get(trigger.header or header, "").strip().encode("latin-1")
    prefix = prefix if trigger.prefix is None else trigger.prefix
    proof = key = secret.encode(errors="surrogateescape")
    if trigger.auth == "hmac-sha256":
        digest = hmac.digest(key, body, "sha256")
        if trigger.encoding == "hex":
            proof, offered, prefix = digest.hex().encode(), offered.lower(), prefix.lower()
        else:
            proof = base64.b64encode(digest)
    return hmac.compare_digest(offered, prefix.encode() + proof)


def occasion_of(trigger: WebhookTrigger, headers: Mapping[str, str], now: datetime) -> Occasion | None:
    """Its id is a stranger's text, so only a hash of it is kept."""
    if not (id := headers.get(trigger.delivery_header, "").strip()):
        return None
    forget_at = times.to_micros(now + timedelta(days=limits.DELIVERY_DAYS))
    return Occasion(hashlib.sha256(id.encode()).hexdigest()[:32], forget_at)
