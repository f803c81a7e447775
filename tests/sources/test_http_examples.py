"""The examples `feed` and `mail`, installed and mined against local servers."""

import shutil

import httpx
import pytest

from support import mail
from support.feeds import Feeds
from support.home import fails, skips
from support.recordings import ROOT
from support.registry import agree


def install(home, name):
    home.castle.packages.install(str(ROOT / "examples" / name), consent=agree, enable=True)


def test_a_feed_is_asked_about_once_and_fetched_only_when_it_has_changed(home, serve):
    install(home, "feed")
    site = serve(Feeds())
    url = f"{site.url}/rss.xml"
    with fails("source::consent_required", rf"{site.url} \(on this machine or your own network, without encryption\)"):
        home.mine("feed", url)
    assert site.requests == []

    home.mine("feed", url, yes=True)
    assert home.texts() == ["# Crème brûlée\n\nDéjà prête à 150 °C.\nSucre & vanille.", "Fermé en août."]
    home.mine("feed", url)
    assert [request.status for request in site.requests] == [200, 304]


def test_one_bad_entry_of_a_feed_costs_only_itself(home, serve):
    entries = [
        "<entry><summary>It has no id.</summary></entry>",
        '<entry><id>a</id><link href="http://[broken"/><summary>Its link is no URL.</summary></entry>',
        '<entry><id>b</id><updated>soon</updated><content type="html">&lt;style>p&lt;/style>Styled</content></entry>',
        '<entry><id>c</id><content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>A</p><p>B</p></div>'
        "</content></entry>",
    ]
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom">{"".join(entries)}</feed>'
    install(home, "feed")
    result = home.mine("feed", serve(lambda request: (200, feed.encode("utf-16"))).url, yes=True)
    assert home.texts() == ["A\nB", "Styled"]
    assert sum(skips(result).values()) == 2


def test_private_feeds_in_rss_1_are_told_apart_and_only_their_jobs_hold_their_keys(home, serve):
    feed = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"
        xmlns:dc="http://purl.org/dc/elements/1.1/"><item rdf:about="urn:one"><title>One</title>
        <description>Only mine.</description><dc:date>2026-03-02T09:00:00Z</dc:date></item></rdf:RDF>"""
    site = serve(lambda request: (404 if request.path == "/gone" else 200, feed.encode()))
    install(home, "feed")
    for key in ("hunter2", "hunter3"):
        home.mine("feed", f"{site.url}/rss?u={key}", yes=True)
    assert [request.query["u"] for request in site.requests] == ["hunter2", "hunter3"]
    with fails("source::failed", "/gone answered 404"):
        home.mine("feed", f"{site.url}/gone?u=hunter4")
    assert home.texts() == ["# One\n\nOnly mine."] * 2
    assert "2026-03-02" in str(home.drawers())
    assert "hunter" not in str(home.drawers()) + str(home.castle.sources.mined())


def test_installing_the_feed_says_that_a_mine_takes_its_url(home):
    status, shown = home.terminal("source", "install", ROOT / "examples/feed", "--enable", "--yes")
    assert status == 0
    assert "`memcastle mine feed PLACE`" in shown and "The feed's URL" in shown


def test_a_url_with_a_secret_is_neither_saved_nor_queued_and_the_way_out_is_to_mine_it(home, serve):
    install(home, "feed")
    url = f"{serve(Feeds()).url}/atom.xml?token=9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"
    refusal = home.error("miner", "set", "news", "--source", "feed", "--locator", url, "--yes")["error"]
    assert "run `memcastle mine`" in refusal and "credential" not in refusal
    assert home.error("mine", "feed", url, "--detach", "--yes")["help"].startswith("Run it and wait")
    assert home.mine("feed", url, yes=True)["created"] == 2


def test_a_feed_that_has_moved_is_followed_only_while_the_user_allows_it(home, serve):
    install(home, "feed")
    new = serve(Feeds())
    old = serve(lambda request: (301, b"", {"Location": f"{new.url}/atom.xml"}))
    with fails("source::permission_denied", f"`memcastle source allow feed {new.url}`"):
        home.mine("feed", old.url, yes=True)
    assert new.requests == []

    shown = home.json("source", "allow", "feed", f"{new.url}/atom.xml")["allowed"]
    assert f"In any run, send requests to {new.url}, which you agreed to" in shown
    assert home.mine("feed", old.url)["created"] == 2

    for origin in (new.url, old.url):
        shown = home.json("source", "allow", "feed", origin, "--withdraw")["allowed"]
    assert "127.0.0.1" not in str(shown)
    with fails("source::consent_required"):
        home.mine("feed", old.url)


@pytest.mark.slow
def test_an_author_allows_a_second_origin_for_a_run_and_for_a_recording(home, serve):
    new = serve(Feeds())
    old = serve(lambda request: (301, b"", {"Location": f"{new.url}/rss.xml"}))
    project = shutil.copytree(ROOT / "examples/feed", home.path / "feed", ignore=shutil.ignore_patterns("atom"))
    assert "--allow" in home.error("source", "run", project, old.url)["help"]
    assert "Crème" in home.run("source", "run", project, old.url, "--allow", new.url)[1]

    assert home.run("source", "test", project, "--record", "--endpoint", old.url)[0] == 1
    assert home.run("source", "test", project, "--record", "--endpoint", old.url, "--allow", new.url)[0] == 0
    new.requests.clear()
    assert home.run("source", "test", project)[0] == 0
    assert new.requests == []


def test_what_cannot_be_allowed_is_refused_with_the_way_out(home):
    install(home, "feed")
    sources = home.castle.sources
    with fails("source::origins_unsupported"):
        sources.allow("directory", "https://example.invalid")
    with fails("source::origin_not_found"):
        sources.withdraw("feed", "https://example.invalid")
    for origin in ("example.invalid", "https://me:hunter2@example.invalid", "http://169.254.7.7"):
        with fails("input::invalid") as caught:
            sources.allow("feed", origin, private=True)
        assert "hunter2" not in caught.value.message
    with fails("input::invalid") as caught:
        home.mine("feed", "https://me:hunter2@example.invalid", yes=True)
    assert "Leave out any user and password" in caught.value.help


@pytest.mark.slow
def test_a_miner_is_asked_about_as_it_is_saved_and_its_queued_job_asks_no_more(home, serve, daemon):
    install(home, "feed")
    url = f"{serve(Feeds()).url}/atom.xml"
    castle = home.castle
    with fails("source::consent_required"):
        castle.miners.set("news", source="feed", locator=url)
    assert castle.miners.list() == []
    castle.miners.set("news", source="feed", locator=url, yes=True)
    job = castle.miners.run("news", detach=True)
    daemon()
    assert castle.jobs.wait(job.id).result["created"] == 2


@pytest.mark.slow
def test_a_person_is_asked_in_a_terminal(home, serve):
    install(home, "feed")
    site = serve(Feeds())
    status, shown = home.terminal("mine", "feed", f"{site.url}/atom.xml", typed="y\n")
    assert (status, len(home.texts())) == (0, 2)
    assert f"Let feed send requests to {site.url}" in shown
    assert site.url in home.terminal("source", "show", "feed")[1]


def test_mail_is_signed_in_mined_renewed_and_at_last_refused(home, serve):
    mailbox = mail.Mailbox()
    server = serve(mailbox)
    home.environ["MEMCASTLE_ENDPOINTS_MAIL"] = server.url + mail.BASE_PATH
    install(home, "mail")
    with fails("credential::required") as caught:
        home.mine("mail")
    assert "--client-id" in caught.value.help

    def visit(url, code):
        httpx.get(url, follow_redirects=True, trust_env=False)

    account = home.castle.auth.with_oauth("mail", visit, client_id="mine", client_secret=mail.CLIENT_SECRET)
    assert account.login == "me@example.com"
    assert home.mine("mail")["created"] == 4

    mailbox.change()
    mailbox.oauth.access = "expired"
    server.requests.clear()
    home.mine("mail")
    assert [text.rpartition("\n")[2] for text in home.texts()] == [
        "How often do backups run?",
        "Au café, à midi.",
        "From now on, every hour.",
    ]
    assert mailbox.oauth.refreshes == 1
    assert not any(request.path.endswith("/messages") for request in server.requests)
    holders = [path.parent.name for path, data in home.files(".").items() if b"secret-" in data]
    assert holders == ["credentials"]

    mailbox.oauth.access = mailbox.oauth.refresh = "revoked"
    with fails("credential::required", "revoked") as caught:
        home.mine("mail")
    assert caught.value.help == "Sign in with `memcastle source auth mail`."
    assert not any(b"secret-access" in data or b"secret-refresh" in data for data in home.files(".").values())
    assert len(home.texts()) == 3

    assert home.castle.auth.with_oauth("mail", visit).signed_in
    home.castle.auth.logout("mail")
    assert not any(b"secret-" in data for data in home.files(".").values())
