"""A GitHub thread is whole, and is found as one. Against a local simulator."""

import runpy
import time
from datetime import timedelta
from pathlib import Path

import pytest

from support.home import skips

SOURCE = Path(__file__).parents[2] / "sources/github"
SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def mine(home, locator="acme/rocket", full=False, **options):
    return home.mine("github", locator, options, full=full)


def by_last_line(home):
    return {drawer["content"].rpartition("\n")[2]: drawer for drawer in home.drawers()}


def facts_of(drawer):
    return drawer["source"]["origin"]["metadata"]


def thread_requests(github):
    """The requests that were about a single thread, without the repository's path."""
    tails = (request.path.removeprefix("/repos/acme/rocket") for request in github.requests)
    return [tail for tail in tails if any(part.isdigit() for part in tail.split("/")[2:3])]


def test_comments_follow_their_threads_title_labels_and_state_at_one_request_each(home, github):
    github.page_size = 5
    rocket = github.repository()
    issue = rocket.issue("The valve leaks", "opening", labels=["bug"])
    pull = rocket.pull("Seal the valve", "patch", labels=["bug"])
    quiet = rocket.issue("Paint it", "red")
    rocket.comment(issue, "we chose copper")
    rocket.review(pull, "fine by me")
    for number in range(6):
        rocket.comment(quiet, f"shade {number}")
        rocket.review_comment(pull, f"nit {number}")
    mine(home, reviews="true")
    assert home.castle.search("valve copper", tags=["label:bug"])[0].drawer.content == "we chose copper"
    before = {text: drawer["id"] for text, drawer in by_last_line(home).items() if text != "opening"}

    rocket.edit(issue, title="The pipe drips", state="closed", labels=[{"name": "fixed"}])
    rocket.edit(pull, state="closed", pull_request={"merged_at": github.now()})
    rocket.comment(quiet, "a new shade")
    github.requests.clear()
    mine(home, reviews="true")
    after = by_last_line(home)
    assert before.items() <= {text: drawer["id"] for text, drawer in after.items()}.items()
    assert after["we chose copper"]["tags"][3:] == ["label:fixed", "state:closed"] == after["opening"]["tags"][3:]
    assert facts_of(after["we chose copper"])["thread_title"] == "The pipe drips"
    assert facts_of(after["fine by me"])["state"] == "APPROVED"
    assert "state:merged" in after["fine by me"]["tags"] and "state:merged" in after["nit 0"]["tags"]
    assert "we chose copper" in [hit.drawer.content for hit in home.castle.search("pipe")]
    assert set(thread_requests(github)) - {"/repositories/1000/pulls/2/comments"} == {
        "/issues/1/comments",
        "/pulls/2/comments",
        "/pulls/2/reviews",
    }


@pytest.mark.parametrize(("revived", "single_requests"), [(2, 2), (12, 0)])
def test_since_brings_whole_threads_by_the_cheaper_way(home, github, revived, single_requests):
    rocket = github.repository()
    issues = [rocket.issue("Title", f"opening {number}") for number in range(15)]
    for number, issue in enumerate(issues):
        rocket.comment(issue, f"old {number}")
    github.clock += timedelta(days=300)
    for issue in issues[:revived]:
        rocket.edit(issue)
    mine(home, since="2026-09")
    assert set(by_last_line(home)) == {f"{word} {number}" for word in ("opening", "old") for number in range(revived)}
    assert len(thread_requests(github)) == single_requests


@pytest.mark.slow
def test_an_edit_that_does_not_touch_its_thread_brings_that_thread_too(home, github):
    rocket = github.repository()
    issue = rocket.issue("Title", "opening")
    rocket.comment(issue, "first")
    second = rocket.comment(issue, "second")
    github.clock += timedelta(days=300)
    rocket.edit(second)
    mine(home, since="2026-09")
    assert set(by_last_line(home)) == {"opening", "first", "second"}


def test_a_title_with_a_secret_is_redacted_in_its_comments_and_kept_nowhere(home, github):
    rocket = github.repository()
    comment = rocket.comment(rocket.issue(f"Leaked {SECRET}", "opening"), "first")
    mine(home)
    rocket.edit(comment, body="second")
    mine(home)
    assert facts_of(by_last_line(home)["second"])["thread_title"].startswith("Leaked ")
    home.close()
    assert SECRET.encode() not in home.palace_bytes()


def test_comments_do_not_bring_back_a_forgotten_title(home, github):
    rocket = github.repository()
    issue = rocket.issue("Marmalade", "opening", labels=["bug"])
    mine(home)
    home.json("forget", by_last_line(home)["opening"]["id"], "--yes")
    rocket.comment(issue, "later")
    for full in (False, True):
        mine(home, full=full)
        assert "label:bug" in by_last_line(home)["later"]["tags"]
        assert "Marmalade" not in str(list(home.castle.export(include_historical=True)))


def test_references_link_to_issues_and_pull_requests_whichever_is_filed_first(home, github, either_backend):
    rocket = github.repository()
    rocket.issue("One", "one")
    references = [
        "Fixes #1, like #1/#3 and ACME/Depot#1.",
        "See https://github.com/acme/depot/issues/2#issuecomment-5 and acme/absent#7.",
        "Not #2 itself, `#4`, page#4, &#4; #4th, https://example.com/acme/rocket/issues/4 or https://a.example/?q=#4",
    ]
    rocket.pull("Two", "\n".join([*references, "two"]))
    rocket.comment(rocket.pull("Three", "three"), "resolves: GH-4")
    rocket.issue("Four", "four")
    depot = github.repository("acme/depot")
    depot.issue("Far", "far issue")
    depot.pull("Farther", "far pull")
    mine(home)
    mine(home, "acme/depot")
    ids = {text: drawer["id"] for text, drawer in by_last_line(home).items()}
    texts = {id: text for text, id in ids.items()}

    def links(text):
        edges = home.castle.drawers.links(ids[text]).edges
        return {(texts[edge.start], edge.kind, texts.get(edge.end), edge.target) for edge in edges}

    to_far_pull = ("two", "mentions", "far pull", f"{depot.id}/pull/2")
    assert links("two") == {
        ("two", "closes", "one", f"{rocket.id}/issue/1"),
        ("two", "mentions", "three", f"{rocket.id}/pull/3"),
        ("two", "mentions", "far issue", f"{depot.id}/issue/1"),
        ("two", "mentions", None, "acme/absent#7"),
        to_far_pull,
    }
    assert links("far pull") == {to_far_pull}
    assert links("four") == {("resolves: GH-4", "closes", "four", f"{rocket.id}/issue/4")}


@pytest.mark.parametrize(
    "text",
    [
        "`#1` #2",
        "``a ` #1`` #2",
        "a stray ` here\n\n#2 and another `",
        "\\` #2 \\`",
        "```py\n#1\n```\n#2",
        "````\n```\n#1\n````\n#2",
        "> ~~~\n> #1\n> ~~~\n\n#2",
        "#2\n```\nnever closed #1",
        "```#1``` #2",
        "text\n\n    #1\n\n#2",
        "- item\n\n    #2",
        "- item\n    ```\n    #1\n    ```\n#2",
        "<!-- Fixes #1\n\n-->#2",
        "<CODE>#1</code> #2",
        '<a href="https://elsewhere.example">#1</a> #2',
        "[#1](https://elsewhere.example) [#2]",
    ],
)
def test_code_comments_and_the_texts_of_links_are_not_prose(text):
    prose = runpy.run_path(SOURCE / "markdown.py")["prose_of"](text)
    assert "#1" not in prose and "#2" in prose


@pytest.mark.parametrize("piece", ["[a](b", "`", "<a>", "<!--", "> ", "b"])
def test_text_that_never_closes_takes_no_longer_than_other_text(piece):
    prose_of = runpy.run_path(SOURCE / "markdown.py")["prose_of"]
    began = time.process_time()
    assert "#2" in prose_of("[a](" + piece * 60_000 + " #2")
    assert time.process_time() - began < 2


def test_extreme_dates_and_numbers_cost_no_other_thread(home, github):
    github.page_size = 2
    rocket = github.repository()
    dates = ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]
    for date in dates:
        rocket.issue("Odd", date, created_at=date, updated_at=date)
    rocket.issue("Endless", "number", number=float("inf"))
    pull = rocket.pull("Plain", "plain")
    assert skips(mine(home, reviews="true", since="0001-01-01")) == {"malformed thread": 1}
    rocket.review(pull, "later")
    mine(home, reviews="true")
    assert {*dates, "plain", "later"} <= set(by_last_line(home))
