"""An OAuth server with both flows and rotating refresh tokens, and an API that it guards."""

import base64
import hashlib
import itertools
from urllib.parse import parse_qsl, urlencode

MANIFEST = """
[capabilities]
needs_credentials = true
[permissions.http]
auth = "bearer"
[permissions.oauth]
client_id = "demo-app"
scopes = ["read"]
token_url = "{url}/token"
authorize_url = "{url}/authorize"
device_authorization_url = "{url}/device"
"""


class OAuthServer:
    def __init__(self):
        self.lifetime, self.refreshes = 3600, 0
        self.polls = ["authorization_pending"]
        """The errors that the device flow gets before its token."""
        self.refusal = self.access = self.refresh = self._challenge = None
        self._serial = itertools.count()

    def __call__(self, request):
        form = dict(parse_qsl(request.body.decode())) | request.query
        if request.path.endswith(("/device", "/device/code")):
            codes = {"device_code": "secret-device-code", "user_code": "WXYZ-1234"}
            return 200, codes | {"verification_uri": "https://example.invalid/enter", "interval": 0, "expires_in": 30}
        if request.path == "/authorize":
            self._challenge = form["code_challenge"]
            outcome = {"error": self.refusal} if self.refusal else {"code": "secret-code"}
            return (302, "", {"Location": f"{form['redirect_uri']}?{urlencode(outcome | {'state': form['state']})}"})
        if request.path.endswith("token"):
            return self._token(form)
        return (200, "the data") if request.headers.get("authorization") == f"Bearer {self.access}" else (401, "")

    def _token(self, form):
        if form["grant_type"] == "authorization_code":
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            if (form["code"], proof.rstrip(b"=").decode()) != ("secret-code", self._challenge):
                return 400, {"error": "invalid_grant"}
        elif form["grant_type"] == "refresh_token":
            if self.refusal or form["refresh_token"] != self.refresh:
                return 400, {"error": self.refusal or "invalid_grant"}
            self.refreshes += 1
        elif self.polls:
            return 200, {"error": self.polls.pop(0), "interval": 0.1}
        serial = next(self._serial)
        self.access, self.refresh = f"secret-access-{serial}", f"secret-refresh-{serial}"
        return 200, {"access_token": self.access, "refresh_token": self.refresh, "expires_in": self.lifetime}
