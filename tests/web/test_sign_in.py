"""Who gets at the pages, and who does not."""

import json
import os
import signal
import socket
import stat
import sys
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from memcastle.web.app import PAGES
from support.daemon import eventually
from support.web import signed_in_client

SECRET_NOTE = "the heron nests by the weir"


def get(url, **more):
    return httpx.get(url, trust_env=False, timeout=60, **more)


def post(url, **more):
    return httpx.post(url, trust_env=False, timeout=60, **more)


def is_signed_in(client):
    return client.get("session", follow_redirects=False).status_code == 200


def passes(home):
    return list(home.path.glob(".local/share/memcastle/credentials/web-passes/*"))


def expire_passes(home):
    for path in passes(home):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"expires": 1}))


@pytest.fixture
def serving(home, daemon):
    """A daemon that serves the pages, and a function that gives a new link to them."""
    home.environ["MEMCASTLE_WEB_ENABLE"] = "true"
    return daemon(), lambda *flags: home.json("ui", "--no-browser", *flags)["url"]


def test_a_link_works_once_and_its_session_needs_both_secrets(home, ui):
    home.castle.note(SECRET_NOTE, folder=home.path)
    server = ui()
    assert httpx.head(server.link, trust_env=False).status_code == 200  # Looking at a link does not use it.
    entry = get(server.link)
    root = server.url + entry.headers["location"]
    cookie, *attributes = entry.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=strict", f"Path={entry.headers['location']}"} <= set(attributes)

    page = get(root, headers={"cookie": cookie})
    assert SECRET_NOTE in page.text
    assert page.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
    assert page.headers["cache-control"] == "no-store"
    for address, headers in ((root, {}), (f"{server.url}/ui/", {"cookie": cookie}), (root + "x/..", {"cookie": "a=b"})):
        refused = get(address, headers=headers, follow_redirects=True)
        assert "Sign in" in refused.text and SECRET_NOTE not in refused.text

    for declared in PAGES:
        answer = httpx.request(declared.method, root + declared.path, trust_env=False)
        assert answer.status_code == (303 if declared.method == "GET" else 401), declared.path

    again = get(server.link)
    assert again.status_code == 401 and "web::link_expired" in again.text and "memcastle ui" in again.text
    assert "set-cookie" not in again.headers
    for path in passes(home):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert cookie.partition("=")[2] not in path.name + path.read_text()


def test_forms_and_pages_refuse_other_origins_and_hosts(client):
    ours = client()
    origin = f"http://{ours.base_url.netloc.decode()}"
    form = {"read_only": "1"}
    for headers in ({"origin": "http://127.0.0.1:9"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}):
        assert ours.post("mode", data=form, headers=headers).json()["code"] == "memcastle::http::origin_refused"
    assert ours.get("", headers={"host": "rebound.example"}).json()["code"] == "memcastle::http::host_refused"
    assert "change nothing" not in ours.get("").text

    assert "change nothing" in ours.post("mode", data=form, headers={"origin": origin}).text
    for declared in PAGES:
        if declared.writes:
            assert ours.post(declared.path).status_code == 403, declared.path
    assert ours.get(f"{origin}/api/status").status_code == 404
    assert ours.get(f"{origin}/ui/static/1/..%2Fapp.py", follow_redirects=False).text.count("import") == 0


def test_the_daemon_serves_the_pages_and_a_session_is_good_for_nothing_else(home, serving):
    running, new_link = serving
    assert home.json("ui", "--no-browser")["served_by"] == "daemon"
    ours = signed_in_client(new_link())
    assert str(ours.base_url).startswith(f"{running.url}/ui/~") and is_signed_in(ours)
    cookie = ours.cookies["memcastle_session"]
    for headers in ({"cookie": f"memcastle_session={cookie}"}, {"authorization": f"Bearer {cookie}"}):
        assert get(f"{running.url}/api/status", headers=headers).status_code == 401
    assert get(f"{running.url}/uix").status_code == 401

    wrong = post(f"{running.url}/ui/sign-in", data={"token": "mc_wrong", "place": "search?q=heron"})
    assert wrong.status_code == 401 and "not the token" in wrong.text and "search?q=heron" in wrong.text
    for place, expected in (("search?q=heron", "/search?q=heron"), ("//elsewhere.example", "/")):
        right = post(f"{running.url}/ui/sign-in", data={"token": f" {running.token}\n", "place": place})
        assert right.headers["location"].startswith("/ui/~") and right.headers["location"].endswith(expected)
        assert running.token not in right.headers["set-cookie"]

    limited = signed_in_client(new_link("--mode", "read_only"))
    assert "change nothing" in limited.post("mode", data={"read_only": "0"}).text

    unused = new_link()
    with ours.stream("GET", "events") as stream:
        lines = stream.iter_lines()
        assert next(lines) == "event: open"
        home.json("auth", "revoke", "--yes")
        home.castle.note(SECRET_NOTE, folder=home.path)
        assert not [line for line in lines if "drawer" in line]
    assert not is_signed_in(ours) and not is_signed_in(limited)
    assert get(unused).status_code == 401


@pytest.mark.slow
def test_links_and_sessions_expire_and_end_with_a_new_token(home, serving):
    _, new_link = serving
    ours = signed_in_client(new_link())
    unused = new_link()
    expire_passes(home)
    assert not is_signed_in(ours)
    assert get(unused).status_code == 401
    lost = ours.post("mode", data={"content": "<b>what I typed</b>"})
    assert lost.status_code == 401 and "&lt;b&gt;what I typed" in lost.text

    ours = signed_in_client(new_link())
    assert len(passes(home)) == 1
    home.run("auth", "generate", "--yes")
    assert not is_signed_in(ours)


@pytest.mark.slow
def test_a_daemon_without_the_setting_has_no_pages_so_the_command_serves_them(home, daemon, ui):
    running = daemon()
    assert get(f"{running.url}/ui").status_code == 401
    assert running.api.get(f"{running.url}/ui").status_code == 404
    server = ui()
    assert server.url != running.url and is_signed_in(signed_in_client(server.link))
    assert server.stop() == 0


@pytest.mark.slow
def test_the_command_opens_a_browser_unless_told_not_to_and_refuses_what_cannot_work(home, serving):
    opened = home.path / "opened"
    program = home.write({"browser": f"#!{sys.executable}\nimport sys\nopen({str(opened)!r}, 'w').write(sys.argv[1])"})
    (program / "browser").chmod(0o755)
    home.environ["BROWSER"] = str(program / "browser")
    home.json("ui", "--no-browser")
    assert not opened.exists()
    status, shown = home.terminal("ui")
    assert status == 0 and eventually(opened.read_text) in shown

    assert home.error("ui", "--mode", "disabled")["code"] == "mode::forbidden"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert home.error("ui", "--port", taken.getsockname()[1])["code"] == "server::bind_failed"


@pytest.mark.slow
def test_a_browser_that_prints_and_blocks_disturbs_nothing_and_a_missing_one_is_told_of(home, serving):
    started = home.path / "started"
    script = f"#!/bin/sh\necho Opening in existing session\necho $$ > {started}\nexec sleep 100"
    program = home.write({"browser": script}) / "browser"
    program.chmod(0o755)
    home.environ["BROWSER"] = str(program)
    assert home.json("ui")["served_by"] == "daemon"
    browser = int(eventually(lambda: started.exists() and started.read_text()))
    assert os.getpgid(browser) != os.getpgid(0)  # So Ctrl-C does not reach it.
    os.kill(browser, signal.SIGTERM)

    del home.environ["BROWSER"]
    if sys.platform == "linux":
        assert "open the link yourself" in home.terminal("ui")[1]


@pytest.mark.slow
def test_a_browser_signs_in_by_token_finds_its_bookmarks_and_signs_out(home, serving, tab, serve):
    running, new_link = serving
    home.castle.note(SECRET_NOTE, folder=home.path)
    ours = tab(f"{running.url}/ui/search?q=heron")
    page = ours.page
    ours.audit()
    ours.expects_failed_requests = True
    page.get_by_label("Or give the token").fill("mc_wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not the token")
    expect(page.get_by_label("Or give the token")).to_have_value("mc_wrong")
    page.get_by_label("Or give the token").fill(running.token)
    page.keyboard.press("Enter")
    expect(page.locator(".hit")).to_contain_text(SECRET_NOTE)
    assert running.token not in page.url + json.dumps(ours.context.storage_state())

    for bookmark in ("/ui/timeline", "/ui/~0ld/timeline"):
        page.goto(running.url + bookmark)
        expect(page.get_by_role("heading", name="Timeline")).to_be_visible()

    # Another server on this host is sent no cookie of ours, and a link on another site signs in all the same.
    seen = []
    link = new_link()

    def other_site(request):
        seen.append(request.headers.get("cookie", ""))
        return 200, f'<a href="{link}">in</a>'.encode(), {"content-type": "text/html"}

    other = serve(other_site)
    visitor = ours.context.new_page()
    visitor.goto(f"{other.url}/ui/")
    visitor.goto(f"http://localhost:{urlsplit(other.url).port}/")
    visitor.get_by_role("link").click()
    expect(visitor.get_by_role("heading", name="Recent threads")).to_be_visible()
    assert seen and not any(seen)
    ours.problems = [problem for problem in ours.problems if f":{urlsplit(other.url).port}/" not in problem]

    visitor.get_by_role("button", name="Sign out").click()
    expect(visitor.get_by_role("heading", name="Sign in")).to_be_visible()
    visitor.goto(link)
    expect(visitor.get_by_role("alert")).to_contain_text("this link has been used")
