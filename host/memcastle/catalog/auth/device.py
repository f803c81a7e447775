"""The device flow (RFC 8628): the user types a code on another screen, while this asks until it is done."""

import time

from memcastle.catalog.auth.oauth import (
    WAIT_SECS,
    Show,
    Tokens,
    Unreachable,
    expired,
    post,
    refusal,
    seconds_in,
    tokens_in,
)
from memcastle.model.text import printable
from memcastle_registry.manifest import OAuth
from memcastle_registry.urls import check_url

_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_POLL_SECS = 5
_FAILED_POLLS = 3


def device_flow(oauth: OAuth, show: Show) -> Tokens:
    assert oauth.device_authorization_url
    start = post(oauth.device_authorization_url, client_id=oauth.client_id, scope=" ".join(oauth.scopes))
    try:
        code = str(start["device_code"])
        url = check_url(str(start.get("verification_uri") or start["verification_url"]))
        show(url, printable(str(start["user_code"])))
    except (KeyError, ValueError):
        raise refusal(start) from None
    deadline = time.monotonic() + min(seconds_in(start, "expires_in") or WAIT_SECS, WAIT_SECS)
    interval, failures = seconds_in(start, "interval"), 0
    interval = _POLL_SECS if interval is None else max(interval, 0.05)
    while time.monotonic() + interval < deadline:
        time.sleep(interval)
        try:
            reply = post(oauth.token_url, client_id=oauth.client_id, device_code=code, grant_type=_DEVICE_GRANT)
        except Unreachable:
            if (failures := failures + 1) > _FAILED_POLLS:
                raise
            continue
        if reply.get("error") == "slow_down":
            interval = max(interval, seconds_in(reply, "interval") or interval + _POLL_SECS)
        elif reply.get("error") != "authorization_pending":
            return tokens_in(reply, oauth)
    raise expired()
