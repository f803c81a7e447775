"""What a user is told to do about a server or a credential can be done."""

import pytest

from support import oauth
from support.home import fails

FETCH = "def acquire(self, run):\n    yield Raw('a', http.get('/data').json())"


def test_a_source_that_takes_no_credential_never_advises_signing_in(home, serve):
    home.add_source(FETCH, "[permissions.http]", name="feed")
    server = serve(lambda request: (401, ""))
    error = home.error("mine", "feed", server.url)
    assert error["code"] == "source::endpoint_required"
    assert "[endpoints]" in error["help"] and "source auth" not in error["help"]

    home.environ["MEMCASTLE_ENDPOINTS_FEED"] = server.url
    error = home.error("mine", "feed", server.url)
    assert error["code"] == "credential::required"
    assert "takes no credential" in error["help"] and "source auth" not in error["help"]


def test_a_source_that_takes_one_advises_signing_in_to_the_account_that_was_refused(home, serve):
    home.add_source(FETCH, '[permissions.http]\nauth = "bearer"', name="feed")
    assert "source auth feed --account NAME --endpoint URL" in home.error("mine", "feed")["help"]
    home.castle.auth.with_token("feed", "revoked", account="work", endpoint=serve(lambda request: (401, "")).url)
    assert "source auth feed --account work" in home.error("mine", "feed", "account=work")["help"]


@pytest.fixture
def provider(home, serve):
    """The OAuth server of the source `tested`."""
    provider = oauth.OAuthServer()
    url = serve(provider).url
    home.environ["MEMCASTLE_ENDPOINTS_TESTED"] = url
    home.add_source(FETCH, oauth.MANIFEST.format(url=url))
    return provider


def test_a_lifetime_that_no_number_can_hold_counts_as_none(home, provider):
    provider.lifetime = 10**400
    status = home.castle.auth.with_oauth("tested", lambda url, code: None)
    assert (status.signed_in, status.expires_at) == (True, None)


@pytest.mark.parametrize("refusal", ["access_denied", "expired_token"])
def test_a_refused_renewal_is_not_taken_for_a_sign_in_that_the_user_gave_up(home, provider, refusal):
    provider.lifetime = 30
    home.castle.auth.with_oauth("tested", lambda url, code: None)
    provider.refusal = refusal
    with fails("credential::refresh_failed", refusal) as caught:
        home.mine("tested")
    assert "source auth" in caught.value.help


def test_a_registry_is_asked_again_when_it_says_and_a_long_wait_is_named(home, publisher, serve):
    publisher.publish()
    replies = [(429, "", {"Retry-After": "0"})]
    url = serve(lambda request: replies.pop() if replies else publisher.answer(request)).url
    assert home.castle.packages.install("demo", registry=url).source.version == "1.0.0"
    replies.append((403, "", {"Retry-After": "600"}))
    with fails("source::registry_unavailable", "request rate") as caught:
        home.castle.packages.install("demo", registry=url)
    assert "600 s" in caught.value.help
