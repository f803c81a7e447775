"""Against replies that the real GitHub once gave."""

import json

import pytest

from memcastle.sandbox.http.retrying import wait_after

REPOSITORY = {"id": 1000, "full_name": "acme/rocket"}


@pytest.fixture
def recorded(samples):
    return lambda name: json.loads((samples / "github" / f"{name}.json").read_text(encoding="utf-8"))


@pytest.fixture
def replies(github):
    """By the end of the path. Every other list is empty."""
    table = {"/acme/rocket": REPOSITORY}
    github.intercept = lambda r: (200, next((body for end, body in table.items() if r.path.endswith(end)), []))
    return table


def mine(home, **flags):
    home.mine("github", "acme/rocket", {"reviews": "true", "releases": "true"}, **flags)
    return "\n".join(home.texts())


@pytest.mark.parametrize(
    ("name", "path", "phrase"),
    [
        ("issues", "/issues", "Error running datasette publish"),
        ("issues", "/issues", "alternative table escaping"),
        ("pull_requests", "/pulls", "alternative table escaping"),
        ("issue-comments", "/issues/comments", "Split stargazers into"),
        ("releases", "/releases", "Fix bug in authentication handling code"),
        ("issues-japanese", "/issues", "テストコード"),
        ("review-comments-1", "/pulls/comments", "A multiline review comment"),
    ],
)
def test_what_people_wrote_is_found(home, recorded, replies, name, path, phrase):
    replies[path] = recorded(name)
    assert "avatar_url" not in mine(home)
    assert phrase in home.castle.search(phrase)[0].drawer.content


def test_a_pull_request_in_both_lists_is_filed_once(home, recorded, replies):
    replies["/pulls"] = recorded("pull_requests")
    once = mine(home).count("alternative table escaping")
    replies["/issues"] = recorded("issues")
    assert mine(home).count("alternative table escaping") == once > 0


def test_a_review_without_a_user_is_kept_and_a_pending_one_is_not(home, recorded, replies):
    replies |= {"/issues": recorded("issues"), "/reviews": recorded("reviews-null-user") + recorded("reviews-pending")}
    text = mine(home)
    assert "LGTM" in text
    assert "Some draft review" not in text


def test_an_edited_then_deleted_review_comment(home, recorded, replies):
    replies["/pulls/comments"] = recorded("review-comments-1")
    mine(home)
    replies["/pulls/comments"] = recorded("review-comments-2-edited")
    assert "Updated review comment" in mine(home)
    assert len(home.texts()) == 1 + len(replies["/pulls/comments"])
    replies["/pulls/comments"] = recorded("review-comments-3-deleted")
    text = mine(home, full=True)
    assert "Updated review comment" not in text
    assert "This is a reply" in text


def test_link_is_followed_to_another_path(home, github, recorded, replies):
    pages, otherwise = recorded("paginate-issues"), github.intercept

    def replay(request):
        if not request.path.endswith("/issues"):
            return otherwise(request)
        page = next((each for each in pages if each["path"] == request.target), pages[0])
        return (200, page["response"], {"Link": page["headers"]["link"].replace("https://api.github.com", github.url)})

    github.intercept = replay
    assert mine(home).count("Test issue") == 13


@pytest.mark.parametrize("name", ["secondary-limit-403", "secondary-limit-429"])
def test_secondary_limits_are_recognised(recorded, name):
    reply = recorded(name)["response"]
    headers = {key.lower(): str(value) for key, value in reply["headers"].items()}
    assert wait_after(reply["status"], headers, reply["body"], 1, 0).is_rate_limit
