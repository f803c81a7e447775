"""Against a local simulator; nothing here has met the real GitHub."""

import time
from datetime import timedelta

import pytest

from support.github import GitHub
from support.home import Listener, fails, skips
from support.server import DROP

NO_WAIT = {"Retry-After": 0}


def mine(home, locator="acme/rocket", full=False, **options):
    return home.mine("github", locator, options, full=full)


def bodies(home):
    """The last line of each drawer, but for the repositories' own."""
    drawers = (each for each in home.drawers() if each["room_name"] != "repositories")
    return sorted(each["content"].rpartition("\n")[2] for each in drawers)


def many(repository, number):
    return [repository.issue("Title", f"body {each:03}") for each in range(number)]


@pytest.fixture
def rocket(github):
    repository = github.repository(topics=["space"])
    issue = repository.issue("It leaks", "issue\r\nbody", labels=["bug"], state="closed")
    pull = repository.pull("Seal it", "pull body")
    repository.comment(issue, "issue comment")
    repository.comment(pull, "pull comment")
    repository.review_comment(pull, "inline comment")
    repository.review(pull, "review body")
    repository.review(pull, "pending body", "PENDING")
    repository.review(pull, "", "COMMENTED")
    repository.release("v1", "release body")
    repository.release("v2", "draft body", draft=True)
    return repository


DEFAULT = ["body", "inline comment", "issue comment", "pull body", "pull comment"]


def test_a_thread_is_filed_with_its_author_date_state_labels_and_url(home, rocket):
    mine(home)
    drawer = home.castle.search("leaks")[0].drawer
    facts = drawer.source.origin.metadata
    assert drawer.content == "# It leaks\n\nissue\nbody"
    assert (facts["author"], facts["state"], facts["labels"]) == ("octocat", "closed", ["bug"])
    assert drawer.to_json()["valid_from"] == rocket.issues[0]["created_at"]
    assert drawer.source.uri == "https://github.com/acme/rocket/issues/1"
    assert drawer.tags == ["github", "issue", "repo:acme/rocket", "label:bug", "state:closed"]
    assert (drawer.wing_name, drawer.room_name, drawer.project) == ("github", "issues", "rocket")


@pytest.mark.parametrize(
    ("options", "mined"),
    [
        ({}, DEFAULT),
        ({"reviews": "true", "releases": "Yes"}, [*DEFAULT, "release body", "review body"]),
        ({"comments": "false"}, ["body", "pull body"]),
        ({"pulls": "false"}, ["body", "issue comment"]),
        ({"issues": "false"}, ["inline comment", "pull body", "pull comment"]),
        ({"labels": "BUG,other"}, ["body", "issue comment"]),
        ({"topics": "other"}, []),
    ],
)
def test_options_select_what_is_mined(home, rocket, options, mined):
    mine(home, **options)
    assert bodies(home) == mined


def test_every_spelling_of_a_repository_is_one_identity(home, rocket):
    for spelling in ("Acme/Rocket", "https://github.com/acme/rocket/issues/1", "git@github.com:acme/rocket.git"):
        mine(home, spelling)
    mine(home, None, include="acme/rocket")
    assert [each.locator for each in home.castle.sources.mined()] == ["acme/rocket"]


@pytest.mark.parametrize(
    ("locator", "options"), [(None, {}), ("a/b/c", {}), ("a/..", {}), ("a/b", {"reviews": "true", "pulls": "false"})]
)
def test_a_request_that_names_nothing_is_refused_before_any_is_sent(home, github, locator, options):
    with fails("input::invalid"):
        mine(home, locator, **options)
    assert github.requests == []


def test_an_unchanged_repository_costs_four_free_requests(home, github, rocket):
    many(rocket, 250)
    mine(home)
    github.requests.clear()
    assert mine(home)["documents"] == 0
    assert [request.status for request in github.requests] == [304] * 4


def test_an_edit_replaces_text_and_a_new_label_replaces_none(home, rocket):
    mine(home)
    rocket.edit(rocket.comments[0], body="reworded")
    rocket.edit(rocket.issues[0], labels=[{"name": "fixed"}])
    result = mine(home)
    assert (result["documents"], result["created"], result["superseded"]) == (2, 0, 1)
    assert "label:fixed" in home.castle.search("leaks")[0].drawer.tags
    assert home.castle.search("reworded")[0].to_json()["valid_from"] == rocket.comments[0]["updated_at"]


def test_since_means_last_updated_and_hides_nothing_from_a_wider_run(home, github):
    repository = github.repository()
    _, revived = repository.issue("A", "old"), repository.issue("B", "revived")
    github.clock += timedelta(days=300)
    repository.edit(revived)
    mine(home, since="2026-09")
    assert bodies(home) == ["revived"]
    mine(home)
    assert bodies(home) == ["old", "revived"]
    assert mine(home, full=True, since="2026-09")["removed"] == 0


def test_an_owner_after_one_of_its_repositories_doubles_nothing(home, github, rocket):
    github.repository("acme/other").issue("Other", "other body")
    github.repository("acme/blocked").status = 451
    github.repository("acme/old-site").issue("Old", "excluded")
    mine(home)
    result = mine(home, "acme", exclude="old-*")
    assert bodies(home) == sorted([*DEFAULT, "other body"])
    assert result["skips"][0]["examples"][0]["item"] == "acme/blocked"


def test_a_users_private_repositories_are_found_with_their_token(home, github):
    github.users.add("octocat")
    github.repository("octocat/public").issue("A", "public")
    github.repository("octocat/private", private=True).issue("B", "private")
    mine(home, "octocat")
    assert bodies(home) == ["public"]
    with fails("credential::required"):
        mine(home, None, include="*/p*")
    home.environ |= {"GITHUB_TOKEN": "loses", "GH_TOKEN": "wins\n"}
    github.token = "wins"
    mine(home, "octocat")
    assert bodies(home) == ["private", "public"]


def test_a_rename_replaces_no_thread_and_updates_the_urls(home, rocket):
    mine(home)
    before = {each["id"] for each in home.drawers() if each["room_name"] != "repositories"}
    rocket.rename("acme/missile")
    mine(home)
    mine(home, "acme/missile")
    assert {each["id"] for each in home.drawers() if each["room_name"] != "repositories"} == before
    assert all("acme/missile" in each["source"]["uri"] for each in home.drawers())


@pytest.mark.parametrize("tick", [timedelta(minutes=1), timedelta(0)], ids=["spread", "all at once"])
@pytest.mark.parametrize("after", [1, 2, 4])
def test_an_edit_during_a_scan_makes_no_other_item_go_missing(home, github, tick, after):
    github.page_size, github.tick = 5, tick
    repository = github.repository()
    issues = many(repository, 30)
    github.tick = timedelta(minutes=1)

    def edit_once(request):
        if sum(each.path.endswith("/issues") for each in github.requests) == after + 1 and request.path.endswith(
            "/issues"
        ):
            repository.edit(issues[0], body="edited")

    github.intercept = edit_once
    mine(home)
    assert bodies(home) == [*(f"body {each:03}" for each in range(1, 30)), "edited"]


def test_a_list_too_deep_to_page_is_read_with_a_later_since(home, github):
    github.page_size, github.deepest_page, github.tick = 10, 2, timedelta(seconds=0.4)
    many(github.repository(), 100)
    mine(home)
    assert len(bodies(home)) == 100
    assert 422 in [request.status for request in github.requests]


def test_full_retires_what_was_deleted_and_nothing_else(home, rocket):
    mine(home, reviews="true", releases="true")
    del rocket.comments[0], rocket.releases[0], rocket.reviews[0]
    assert mine(home, reviews="true", releases="true")["removed"] == 0
    assert mine(home, full=True, reviews="true", releases="true")["removed"] == 3
    assert bodies(home) == ["body", "inline comment", "pull body", "pull comment"]
    rocket.status = 404
    with fails("input::invalid"):
        mine(home, full=True)
    assert len(bodies(home)) == 4


def test_a_deletion_during_a_full_scan_retires_no_other_item(home, github):
    github.page_size, github.tick = 5, timedelta(0)
    repository = github.repository()
    issues = many(repository, 12)
    mine(home)
    github.intercept = lambda r: (
        repository.issues.remove(issues[0]) if "page" in r.query and issues[0] in repository.issues else None
    )
    assert mine(home, full=True)["removed"] == 0


def test_pull_requests_are_mined_where_issues_are_turned_off(home, rocket):
    mine(home)
    rocket.issues_status = 410
    rocket.pull("Another", "second pull")
    result = mine(home, full=True)
    assert skips(result) == {"issues cannot be read": 1}
    assert bodies(home) == [*DEFAULT, "second pull"]


def test_server_errors_dropped_connections_and_both_rate_limits_are_survived(home, github, rocket):
    primary = (403, {}, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time())})
    github.answer_next((502, b"<html>"), DROP, primary, (429, {}, NO_WAIT), path="/comments")
    listener = Listener()
    home.mine("github", "acme/rocket", observer=listener)
    assert bodies(home) == DEFAULT
    assert any("limited the request rate" in line for line in listener.lines)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ((500, {}, NO_WAIT), "source::rate_limited"),
        ((429, {}, {"Retry-After": 9999}), "source::rate_limited"),
        ((401, {}), "credential::required"),
    ],
)
def test_a_run_that_fails_keeps_its_pages_and_the_next_resumes(home, github, reply, code):
    github.page_size = 10
    many(github.repository(), 100)
    github.intercept = lambda request: reply if len(github.requests) > 8 else None
    with fails(code):
        mine(home)
    assert 50 < len(bodies(home)) < 100
    github.intercept = lambda request: None
    github.requests.clear()
    mine(home)
    assert len(bodies(home)) == 100
    assert len(github.requests) <= 8


def test_a_missing_repository_and_no_network_each_say_what_to_do(home, github):
    with fails("input::invalid", "does not exist, or is private") as caught:
        mine(home, "acme/absent")
    assert "GH_TOKEN" in caught.value.help
    github.intercept = lambda request: DROP
    with fails("source::unreachable"):
        mine(home)


def test_a_malformed_item_costs_only_itself(home, github):
    github.repository()
    github.answer_next(
        (200, [None, {"id": 1}, {"id": 2, "number": 2, "title": "Fine \ud83d", "user": None}]), path="/issues"
    )
    assert skips(mine(home)) == {"malformed thread": 2}
    assert bodies(home) == ["# Fine \ufffd"]


def test_an_enterprise_server_is_a_collection_of_its_own(home, rocket):
    mine(home)
    enterprise = GitHub(prefix="/api/v3")
    enterprise.repository().issue("Inside", "enterprise")
    del home.environ["MEMCASTLE_ENDPOINTS_GITHUB"]
    home.write({"config.toml": f'[endpoints]\ngithub = "{enterprise.url}/"'}, ".config/memcastle")
    mine(home, full=True)
    enterprise.close()
    assert bodies(home) == sorted([*DEFAULT, "enterprise"])


def test_a_deletion_while_link_is_followed_makes_no_item_go_missing(home, github):
    github.page_size, github.tick = 5, timedelta(0)
    repository = github.repository()
    first, *_ = many(repository, 12)

    def delete_once(request):
        if "page" in request.query and first in repository.issues:
            repository.issues.remove(first)

    github.intercept = delete_once
    mine(home)
    assert len(bodies(home)) == 12


def test_full_retires_all_that_was_in_a_deleted_thread(home, rocket):
    mine(home, reviews="true")
    del rocket.issues[1]
    mine(home, full=True, reviews="true", comments="false")
    assert not {"pull body", "pull comment", "review body"} & set(bodies(home))


def test_an_item_that_follows_a_full_page_is_not_hidden_by_that_pages_etag(home, github):
    many(repository := github.repository(), 100)
    mine(home)
    repository.issue("One more", "after a full page")
    assert mine(home)["created"] == 1
