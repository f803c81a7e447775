"""The pages of sources: what they tell, and what they let a browser start."""

import html
import re

import pytest
from playwright.sync_api import expect

from support.home import source_files
from support.web import HOSTILE
from support.web_forms import commands_in

NETWORK_AND_FILES = """
[locator]
description = "A folder"
[permissions.filesystem]
read = ["locator"]
[permissions.http]
base_url = "{url}"
"""
WITH_OPTIONS = f"""
[options.loud]
description = "Shout (default: false)"
type = "boolean"
[options.since]
description = "From this day on"
type = "date"
[options.words]
description = '''{HOSTILE}'''
"""
ECHO = """
def identify(self, request):
    self.options = request.options
    return Identity("all", request.options["words"], "tests", "things")

def acquire(self, run):
    yield Raw("one", " ".join(f"{key}={value}" for key, value in sorted(self.options.items())))
"""


def terms_on(reply):
    return re.search(r'name="terms" value="(\w+)"', reply.text)[1]


def job_of(home, reply):
    """The job whose page a form has led to, once it has ended."""
    assert reply.status_code == 200, reply.text
    return home.castle.jobs.wait(reply.url.path.rpartition("/")[2], 60)


@pytest.mark.slow
def test_a_source_is_read_about_enabled_mined_with_its_options_and_disabled(home, tab):
    home.write(source_files("echo", manifest=WITH_OPTIONS, methods=ECHO), "../bundled/echo")
    home.set(allowed_roots=home.write({"a.txt": "the kitten"}))
    tab = tab()
    page = tab.go("sources")
    tab.audit()
    page.get_by_role("link", name="echo").click()
    expect(page.get_by_text("it needs no permissions")).to_be_visible()
    expect(page.get_by_text("bundled with memcastle")).to_be_visible()
    expect(page.get_by_role("button", name="Mine")).to_have_count(0)
    tab.audit()

    page.get_by_role("button", name="Allow this and enable echo").click()
    expect(page.locator("#toast")).to_have_text("Enabled echo.")
    page.get_by_text("Options", exact=True).click()
    expect(page.get_by_text(HOSTILE)).to_be_visible()
    page.get_by_label("Loud").select_option("Yes")
    page.get_by_label("Since").fill("2026-01-02")
    page.get_by_label("Words").fill(HOSTILE)
    page.get_by_label("Wing").fill("echoes")
    page.get_by_label("Read everything again").check()
    tab.audit()
    page.get_by_role("button", name="Mine").click()
    expect(page.locator("#job-heading .badge")).to_have_text("completed")
    expect(page.get_by_text(HOSTILE)).to_be_visible()
    [job] = home.castle.jobs.list()
    assert (job.kind["wing"], job.kind["full"], job.requested_by) == ("echoes", True, "web")
    [text] = home.texts()
    assert text.startswith("loud=true since=2026-01-0") and text.endswith(f"words={HOSTILE}")
    page.get_by_role("link", name="See what it filed").click()
    expect(page.locator("[data-item]")).to_have_count(1)

    tab.go("sources/echo")
    expect(page.locator("#mined")).to_contain_text("1 document")
    page.get_by_role("button", name="Disable").click()
    expect(page.locator(".upkeep-title .badge")).to_have_text("disabled")
    assert home.castle.sources.show("echo").state == "disabled"

    tab.go("sources/directory")
    expect(page.locator("#allowed")).to_contain_text("~/project")
    tab.expects_failed_requests = True
    page.get_by_label("Place").fill("~/my secrets")
    page.get_by_role("button", name="Mine").click()
    expect(page.locator(".form-error")).to_contain_text("memcastle mine directory '~/my secrets'")
    expect(page.get_by_label("Place")).to_have_value("~/my secrets")
    page.get_by_label("Place").fill("~/project")
    page.get_by_role("button", name="Mine").click()
    expect(page.get_by_text("Read 1 file in ~/project")).to_be_visible()
    assert "the kitten" in home.texts()


def test_only_the_places_of_a_client_are_mined_and_the_page_lists_them(home, client):
    allowed = home.write({"a.txt": "allowed"}, "allowed")
    private = home.write({"a.txt": "private"}, "private")
    (allowed / "link").symlink_to(private)
    home.castle.miners.set("saved", source="directory", locator=str(home.write({"a.txt": "saved"}, "saved")))
    home.set(allowed_roots=allowed)
    web = client()
    page = web.get("sources/directory").text
    assert "<code>~/allowed</code>" in page and "<code>~/saved</code>" in page and "private" not in page

    for place in (private, allowed / "link", allowed / "../private", "~"):
        reply = web.post("sources/directory/mine", data={"place": str(place), "yes": "1"})
        assert reply.status_code == 403 and "mining.allowed_roots" in reply.text
        assert "memcastle mine directory" in reply.text
    for wrong in ({"place": "allowed"}, {"option.since": "soon"}, {"option.colour": "red"}, {"wing": "a/b"}):
        assert web.post("sources/directory/mine", data={"place": "~/allowed", **wrong}).status_code == 400
    assert not home.castle.jobs.list()

    for place in ("~/allowed", "~/saved"):
        assert job_of(home, web.post("sources/directory/mine", data={"place": place})).status == "completed"
    assert home.texts() == ["allowed", "saved"]
    assert "Read 1 file in ~/saved" in web.get("sources/directory").text
    assert web.get("sources/nothing").status_code == 404


def test_a_source_is_enabled_only_as_it_was_shown_and_is_given_no_folder(home, serve, client):
    url = serve(lambda request: (404, "")).url
    home.write(source_files("demo"), "../bundled/demo")
    home.set(allowed_roots=home.write({"a.txt": "text"}))
    web = client()
    old_terms = terms_on(web.get("sources/demo"))
    home.write(source_files("demo", manifest=NETWORK_AND_FILES.format(url=url)), "../bundled/demo")
    for terms in (old_terms, ""):
        reply = web.post("sources/demo/enable", data={"terms": terms})
        assert reply.status_code == 409 and "has changed" in reply.text
    assert home.castle.sources.show("demo").state == "installed"

    page = web.get("sources/demo")
    assert f"requests to {url}" in page.text
    web.post("sources/demo/enable", data={"terms": terms_on(page)})
    enabled = home.castle.sources.show("demo")
    assert enabled.state == "enabled"

    reply = web.post("sources/demo/mine", data={"place": "~/project", "yes": "1"})
    assert reply.status_code == 400 and "These pages cannot agree to that" in reply.text
    assert home.castle.sources.show("demo").allowed == enabled.allowed and not home.castle.jobs.list()


@pytest.mark.slow
def test_it_says_who_signed_a_source_and_a_damaged_one_hides_no_other(home, publisher, client):
    publisher.publish(name="sealed")
    home.set(registries=publisher.site, trusted_keys=publisher.key)
    home.castle.packages.install("sealed")
    home.castle.packages.install(str(publisher.project(name="plain")))
    home.write({"memcastle-source.toml": "[source"}, "../bundled/broken")
    home.castle.note("a note", wing="notes")
    web = client()
    assert f"Signed by the key {publisher.key_id}, which you trust." in web.get("sources/sealed").text
    assert "nothing shows who made it" in web.get("sources/plain").text
    listed = web.get("sources").text
    assert "sources/sealed" in listed and ">unsigned<" in listed and "broken" in listed


@pytest.mark.slow
def test_a_source_with_no_allowed_place_offers_the_commands_and_never_shows_its_token(home, github, client):
    home.environ["GH_TOKEN"] = "hunter2-hunter2"
    answer = client().get("sources/github")
    page = html.unescape(answer.text)
    assert "No place is allowed" in page
    assert any(command.startswith("memcastle miner set NAME --source github") for command in commands_in(answer))
    assert f"signed in to {github.url}" in page and "hunter2" not in page
