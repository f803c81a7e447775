"""Runs get to their end through rate limits and lasting server errors. Against a local simulator."""

import random
from datetime import timedelta

import pytest

from memcastle import MemcastleError
from memcastle.model import limits
from support.home import Listener, fails, skips

BAD_GATEWAY = (502, b"<html>")


@pytest.fixture(autouse=True)
def _no_waiting(home, monkeypatch):
    home.set(max_wait_secs=0)
    monkeypatch.setattr(limits, "HTTP_TRIES", 1)


def sign_in(home, github):
    github.token = home.environ["GH_ENTERPRISE_TOKEN"] = "a-token"


def last_lines(home):
    drawers = (drawer for drawer in home.drawers() if drawer["room_name"] != "repositories")
    return sorted(drawer["content"].rpartition("\n")[2] for drawer in drawers)


def mine_in_windows(home, github, window, locator, options=None, **flags):
    """Mine again after each rate limit, as a user would. Return how many runs that took."""
    for runs in range(1, 30):
        github.remaining = window
        try:
            home.mine("github", locator, options, **flags)
            return runs
        except MemcastleError as error:
            if error.code != "memcastle::source::rate_limited":
                raise
    pytest.fail("it never finished")


def limit_once(github, after):
    """Have the host give up on one request, so that the source starts again from its checkpoint within the run."""
    count = len(github.requests) + after
    github.intercept = lambda request: (429, {}, {"Retry-After": 0}) if len(github.requests) == count else None


def test_signed_out_an_owner_of_30_repositories_is_mined_to_the_end_and_told_early_of_a_token(home, github):
    repositories = [github.repository(f"acme/r{number}") for number in range(30)]
    for repository in repositories:
        repository.comment(repository.issue("Title", "opening"), "comment")
    requests_before_warning = []
    listener = Listener()
    listener.log = lambda level, text: "needs a token" in text and requests_before_warning.append(len(github.requests))
    assert mine_in_windows(home, github, 60, "acme", observer=listener) == 2
    assert len(last_lines(home)) == 60
    assert requests_before_warning[0] == 1

    repositories[0].issue("Title", "news")
    repositories[-1].issue("Title", "news")
    assert mine_in_windows(home, github, 60, "acme") == 2
    assert last_lines(home).count("news") == 2


@pytest.mark.slow
def test_a_list_of_repositories_that_is_longer_than_the_limit_is_resumed(home, github):
    github.page_size = 2
    for number in range(30):
        github.repository(f"acme/r{number}").issue("Title", f"in r{number}")
    mine_in_windows(home, github, 10, "acme", {"include": "r2?", "exclude": "r20,r21,r22,r23"})
    assert last_lines(home) == [f"in r{number}" for number in range(24, 30)]


def test_with_a_token_a_resumed_run_also_looks_again_at_what_was_done(home, github):
    sign_in(home, github)
    first, *_ = [github.repository(f"acme/r{number}") for number in range(3)]
    github.remaining = 7
    with fails("source::rate_limited"):
        home.mine("github", "acme")
    github.remaining = None
    first.issue("Title", "news")
    assert home.mine("github", "acme")["warnings"] == []
    assert last_lines(home) == ["news"]


def test_a_full_run_that_meets_a_rate_limit_retires_only_what_was_deleted(home, github):
    github.page_size = 5
    rocket = github.repository()
    for number in range(20):
        rocket.issue("Title", f"body {number}")
    home.mine("github", "acme/rocket")
    del rocket.issues[1]
    limit_once(github, after=4)
    assert home.mine("github", "acme/rocket", full=True)["removed"] == 1
    assert 429 in [request.status for request in github.requests]


def test_lists_that_fail_in_large_pages_are_read_in_smaller_ones(home, github):
    github.tick = timedelta(0)  # So that pages go by number, and the one that fails must be renumbered.
    rocket = github.repository()
    pull = rocket.pull("Title", "opening")
    for number in range(140):
        rocket.review_comment(pull, f"nit {number}")
    github.intercept = lambda request: BAD_GATEWAY if "page" in request.query and per_page(request) > 25 else None
    assert skips(home.mine("github", "acme/rocket")) == {}
    assert len(last_lines(home)) == 141


def per_page(request):
    return int(request.query["per_page"])


def test_a_list_that_always_fails_is_read_thread_by_thread_and_a_failing_thread_later(home, github):
    rocket = github.repository()
    pulls = [rocket.pull("Title", "opening") for _ in range(3)]
    nits = [rocket.review_comment(pull, f"nit {pull['number']}") for pull in pulls]
    rocket.release("v1", "notes")
    failing = {"/pulls/comments", "/pulls/2/comments"}
    github.intercept = lambda request: BAD_GATEWAY if request.path.endswith(tuple(failing)) else None

    def mine():
        github.requests.clear()
        return home.mine("github", "acme/rocket", {"releases": "true"})

    result = mine()
    assert skips(result) == {"review-comments cannot be read": 1}
    assert "thread by thread" in result["warnings"][0]
    assert last_lines(home)[:3] == ["nit 1", "nit 3", "notes"]

    failing.remove("/pulls/2/comments")
    assert mine()["created"] == 1
    assert not any(request.path.endswith("/pulls/1/comments") for request in github.requests)

    rocket.edit(nits[0], body="nit 1, edited")
    failing.clear()
    assert mine()["superseded"] == 1


@pytest.mark.slow
def test_the_other_lists_are_read_before_a_failing_list_of_issues_ends_the_run(home, github):
    rocket = github.repository()
    rocket.comment(rocket.issue("Title", "opening"), "comment")
    github.intercept = lambda request: BAD_GATEWAY if request.path.endswith("/issues") else None
    with fails("source::failed", "502"):
        home.mine("github", "acme/rocket")
    assert last_lines(home) == ["comment", "opening"]


@pytest.mark.parametrize("is_app", [False, True], ids=["a user's token", "an app's token"])
def test_private_repositories_that_the_token_may_read_are_listed(home, github, is_app):
    sign_in(home, github)
    github.is_app = is_app
    github.users.add("friend")
    github.repository("friend/public").issue("Title", "public")
    github.repository("friend/shared", private=True).issue("Title", "shared")
    github.repository("acme/other", private=True).issue("Title", "other")
    home.mine("github", "friend")
    assert last_lines(home) == ["public", "shared"]
    home.mine("github", "*/*")
    assert last_lines(home) == ["other", "public", "shared"]
    with fails("input::invalid", "does not exist"):
        home.mine("github", "nobody")


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 5))])
def test_after_any_changes_and_interruptions_each_selected_thread_is_whole_and_current(home, github, seed):
    rng = random.Random(seed)
    github.page_size = rng.choice([4, 10, 100])
    rocket = github.repository()
    options = rng.choice([{}, {"since": "2026-09"}]) | rng.choice([{}, {"reviews": "true"}])

    def change(times):
        for _ in range(times):
            if len(rocket.issues) < 3 or rng.random() < 0.2:
                rng.choice([rocket.issue, rocket.pull])(f"Title {rng.random()}", f"opening {rng.random()}")
            thread = rng.choice(rocket.issues)
            adders = [rocket.comment, rocket.review_comment, rocket.review]
            if rng.random() < 0.6:
                rng.choice(adders if "pull_request" in thread else adders[:1])(thread, f"said {rng.random()}")
            else:
                rocket.edit(thread, title=f"Title {rng.random()}", labels=[{"name": rng.choice("abc")}])

    change(100)
    github.clock += timedelta(days=300)
    for _ in range(3):
        change(rng.choice([3, 40]))
        failing = rng.choice(["/issues/comments", "/pulls/comments", "none", "none"])
        github.intercept = lambda request, failing=failing: BAD_GATEWAY if request.path.endswith(failing) else None
        mine_in_windows(home, github, 25, "acme/rocket", options)

        comments = rocket.comments + rocket.review_comments + (rocket.reviews if "reviews" in options else [])
        expected = {
            comment["body"]: (comment["thread"]["title"], [label["name"] for label in comment["thread"]["labels"]])
            for comment in comments
            if comment["thread"]["updated_at"] >= options.get("since", "")
        }
        found = {}
        for drawer in home.drawers():
            facts = drawer["source"]["origin"]["metadata"]
            if "thread" in facts:
                found[drawer["content"].rpartition("\n")[2]] = (facts["thread_title"], facts["thread_labels"])
        assert found == expected
