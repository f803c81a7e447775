"""The authorization code flow with PKCE (RFC 7636), through a listener on this machine."""

import base64
import hashlib
import queue
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from memcastle.catalog.auth import oauth as exchanges
from memcastle.catalog.auth.oauth import Show, Tokens
from memcastle_registry.manifest import OAuth


def browser_flow(oauth: OAuth, show: Show) -> Tokens:
    assert oauth.authorize_url
    verifier = secrets.token_urlsafe(48)
    state = secrets.token_urlsafe(24)
    path = oauth.callback_path or "/callback"
    answers: queue.SimpleQueue[dict[str, str]] = queue.SimpleQueue()

    class Callback(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            # Any page or program can call this address. Only ours knows the state.
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            ours = url.path == path and secrets.compare_digest(query.get("state", "").encode(), state.encode())
            try:
                self.send_response(200 if ours else 400)
                self.send_header("Content-Type", "text/plain; charset=utf-8")
                self.end_headers()
                self.wfile.write(
                    b"You can close this tab, and go back to memcastle."
                    if ours
                    else b"This is not the sign-in that memcastle is waiting for."
                )
            finally:
                if ours:
                    answers.put(query)

        def log_message(self, *_: object) -> None:
            """The address holds the code."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Callback) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        redirect = f"http://127.0.0.1:{server.server_port}{path}"
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
        query = {
            "response_type": "code",
            "client_id": oauth.client_id,
            "redirect_uri": redirect,
            "state": state,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
            **({"scope": " ".join(oauth.scopes)} if oauth.scopes else {}),
        }
        try:
            show(oauth.authorize_url + ("&" if "?" in oauth.authorize_url else "?") + urlencode(query), None)
            answer = answers.get(timeout=exchanges.WAIT_SECS)
        except queue.Empty:
            raise exchanges.expired() from None
        finally:
            server.shutdown()
    if "code" not in answer:
        raise exchanges.refusal(answer)
    reply = exchanges.post(
        oauth.token_url,
        grant_type="authorization_code",
        client_id=oauth.client_id,
        code=answer["code"],
        redirect_uri=redirect,
        code_verifier=verifier,
    )
    return exchanges.tokens_in(reply, oauth)
