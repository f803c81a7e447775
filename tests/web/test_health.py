"""The pages of health: doctor, audit and repair, embedding and extraction, and the settings."""

import re
import time
from contextlib import closing
from urllib.parse import urlsplit

import apsw
import pytest
from playwright.sync_api import expect

from memcastle.model import limits
from support.prose import fake_key
from support.web import HOSTILE, signed_in_client

SECRETS = """
[auth]
token = "hunter2-of-the-daemon"
[embeddings]
provider = "openai"
model = "a-visible-model"
url = "{url}/v1"
api_key = "hunter2-flat"
command = "embedder --key hunter2-in-a-command"
[embeddings.providers.other]
type = "http"
url = "{url}/other"
api_key = "hunter2-of-a-provider"
command = ["embedder", "hunter2-in-a-list"]
[extraction]
api_key = "hunter2-of-extraction"
command = "extractor hunter2-in-its-command"
"""


def dry_run_on(reply):
    return re.search(r'name="dry_run" value="([\w-]+)"', reply.text)[1]


def applied_repairs(home):
    return [job for job in home.castle.jobs.list(kind="repair") if not job.kind["dry_run"]]


@pytest.mark.slow
def test_damage_is_found_and_repaired_and_the_palace_is_embedded_and_extracted_from(home, embeddings, tab):
    home.write({"config.toml": '[mining]\n"<script>alert(1)</script>" = 1\n'}, ".config/memcastle")
    home.environ["MEMCASTLE_EMBEDDINGS_QUERY_PREFIX"] = HOSTILE
    home.mine(home.write({"a.md": "Ada Lovelace met Charles Babbage.", "b.txt": "the kitten"}))
    home.close()
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as database:
        database.execute("DELETE FROM words WHERE rowid = 1")
    tab = tab()
    page = tab.go("health")
    expect(page.locator("main section").first).to_contain_text("mining.<script>alert(1)</script> is not a setting")
    expect(page.locator("#status")).to_contain_text("2 drawers")
    tab.audit()

    page.get_by_role("link", name="Maintenance").click()
    page.get_by_role("button", name="Run an audit").click()
    expect(page.locator("#audit li").first).to_have_class("is-error")
    expect(page.get_by_role("button", name="Apply the repair")).to_have_count(0)
    expect(tab.go("health").locator("#problems")).to_contain_text("See the last report")
    page.go_back()
    page.get_by_role("button", name="Start a dry run").click()
    expect(page.locator("#repair li").first).to_have_class("is-error")
    tab.audit()
    assert not applied_repairs(home)
    page.get_by_role("button", name="Apply the repair").click()
    expect(page.locator("#repair")).to_contain_text("which mended words")
    assert {finding["status"] for finding in home.castle.audit().result["findings"]} == {"ok"}

    expect(page.locator("#embed")).to_contain_text("the text is sent to the server")
    for button in ("Embed what is new", "Extract from what is new"):
        tab.go("health/maintenance").get_by_role("button", name=button).click()
        expect(page.locator("#job-heading .badge")).to_have_text("completed")
    assert any("the kitten" in text for text in embeddings.texts)
    assert home.castle.jobs.list(kind="extract")[0].result["drawers"] == 2

    expect(tab.go("health").locator("#problems li")).to_have_count(1)
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_text(HOSTILE)).to_contain_text("changed")
    tab.audit()


def test_a_repair_is_applied_once_and_only_as_its_last_dry_run_showed_it(home, client):
    key = fake_key("ghp_")
    home.set(redact=False)
    home.mine(home.write({"a.txt": f"the key {key}"}))
    web = client()
    assert web.post("health/repair").status_code == 409
    earlier = dry_run_on(web.post("health/dry-run"))
    shown = dry_run_on(web.post("health/dry-run"))
    for other in (earlier, home.castle.audit().id):
        assert web.post("health/repair", data={"dry_run": other}).status_code == 409
    assert not applied_repairs(home)

    assert "were rebuilt" in web.post("health/repair", data={"dry_run": shown, "redact": "1"}).text
    assert key in home.texts()[0]
    [applied] = applied_repairs(home)
    for used in (shown, applied.id):
        assert web.post("health/repair", data={"dry_run": used}).status_code == 409
    assert "do not restart a repair" in web.post(f"jobs/{applied.id}/retry").text

    reply = web.post("health/dry-run", data={"redact": "on"})
    assert "for good" in reply.text and key in home.texts()[0]
    web.post("health/repair", data={"dry_run": dry_run_on(reply)})
    assert key not in home.texts()[0]


@pytest.mark.slow
def test_an_old_dry_run_cannot_be_applied(home, client):
    old = home.castle.repair()
    long_ago = int((time.time() - limits.WEB_DRY_RUN_SECS - 1) * 1_000_000)
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as database:
        database.execute("UPDATE jobs SET completed_at = ?", [long_ago])
    web = client()
    assert "too old to apply" in web.get("health/maintenance").text
    assert web.post("health/repair", data={"dry_run": old.id}).status_code == 409


@pytest.mark.slow
def test_no_page_shows_a_secret(home, either_backend, github, serve, daemon):
    url = serve(lambda request: (404, "")).url
    store_url = home.environ.get("MEMCASTLE_STORE_URL")
    if store_url:
        parts = urlsplit(store_url)
        password = parts.password or "hunter2-of-the-store"
        netloc = f"{parts.username or ''}:{password}@{parts.netloc.rpartition('@')[2]}"
        home.environ["MEMCASTLE_STORE_URL"] = parts._replace(netloc=netloc).geturl()
    else:
        password = "hunter2"
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    home.environ |= {"GH_TOKEN": "hunter2-of-github", "MINERS": "hunter2-of-a-miner", "HOOKS": "hunter2-of-a-webhook"}
    home.environ |= {"MEMCASTLE_WEB_ENABLE": "true", "MEMCASTLE_AUTH_TOKEN": "hunter2-of-the-daemon"}
    config = home.write({"config.toml": SECRETS.format(url=url)}, ".config/memcastle") / "config.toml"
    secret_file = home.write({"token": "hunter2-in-a-file"}, "private") / "token"
    secret_file.chmod(0o600)
    castle = home.castle
    castle.miners.set("by-env", source="github", locator="a/b", credential={"type": "env", "name": "MINERS"})
    castle.miners.set("by-file", source="github", locator="a/c", credential={"type": "file", "path": str(secret_file)})
    castle.triggers.set("pushed", miner="by-env", type="webhook", credential={"type": "env", "name": "HOOKS"})
    daemon()

    with closing(signed_in_client(home.json("ui", "--no-browser")["url"])) as web:

        def all_pages():
            places = ("health", "health/maintenance", "health/settings", "miners", "jobs", "sources", "sources/github")
            return "".join(web.get(place).raise_for_status().text for place in places)

        shown = all_pages()
        assert "a-visible-model" in shown and "providers.other.url" in shown and "MINERS" in shown
        assert "hunter2" not in shown and password not in shown

        config.write_text(config.read_text().replace("://", "://me:hunter2-in-a-url@"))
        shown = all_pages()
        assert "must not hold a user name or a password" in shown and "hunter2" not in shown
