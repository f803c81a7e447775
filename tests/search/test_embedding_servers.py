"""What is asked of an OpenAI-compatible server, and what it may ask in return."""

import json
import time

import pytest

from memcastle.jobs.lease import Lease
from support.embeddings import reply_with, vector
from support.home import Listener, fails

NOON = "Sun, 06 Nov 1994 12:00:00 GMT"


@pytest.fixture
def castle(home, embeddings):
    castle = home.castle
    castle.note("the cat", wing="w")
    return castle


@pytest.fixture
def slept(monkeypatch):
    """The waits of a job, which take no time."""
    waits = []
    monkeypatch.setattr(Lease, "wait", lambda self, seconds=0: seconds and waits.append(seconds))
    return waits


def sizes_asked(embeddings):
    return [json.loads(request.body).get("dimensions") for request in embeddings.server.requests]


def test_no_size_is_asked_for_unless_one_is_set(castle, embeddings):
    castle.embed()
    assert "dimensions" not in json.loads(embeddings.server.requests[0].body)


def test_passages_and_queries_are_asked_for_in_the_size_that_is_set(home, castle, embeddings):
    home.environ["MEMCASTLE_EMBEDDINGS_DIMENSIONS"] = "8"
    embeddings.answer = lambda texts: reply_with([vector(text)[: sizes_asked(embeddings)[-1]] for text in texts])
    home.castle.embed()
    assert home.castle.search("kitten", ranking="semantic")[0].drawer.content == "the cat"
    assert sizes_asked(embeddings) == [8, 8]


@pytest.mark.parametrize("status", [400, 422, 500])
def test_a_server_that_refuses_the_parameter_is_asked_without_it_from_then_on(home, castle, embeddings, status):
    home.environ["MEMCASTLE_EMBEDDINGS_DIMENSIONS"] = "64"
    embeddings.answer = lambda texts: sizes_asked(embeddings)[-1] and (status, "no")
    castle = home.castle
    castle.embed()
    for _ in range(2):
        assert castle.search("kitten", ranking="semantic")[0].drawer.content == "the cat"
    assert sizes_asked(embeddings) == [64, None, 64, None, None]


def test_a_size_that_the_server_cannot_give_is_an_error(home, castle, embeddings):
    home.environ["MEMCASTLE_EMBEDDINGS_DIMENSIONS"] = "8"
    embeddings.answer = lambda texts: sizes_asked(embeddings)[-1] and (400, "no")
    with fails("embed::dimension_mismatch", "64 dimensions, not 8"):
        home.castle.embed()


def test_a_passing_failure_is_not_taken_for_a_refusal_of_the_parameter(home, castle, embeddings, slept):
    home.environ["MEMCASTLE_EMBEDDINGS_DIMENSIONS"] = "8"
    replies = [(500, "oops")]
    embeddings.answer = lambda texts: (
        replies.pop() if replies else reply_with([vector(text)[: sizes_asked(embeddings)[-1]] for text in texts])
    )
    assert home.castle.embed().result["embedded"] == 1


@pytest.mark.parametrize(
    ("status", "after", "seconds"),
    [
        (429, "30", 30),
        (503, "Sun, 06 Nov 1994 12:00:45 GMT", 45),
        (429, "Sun Nov  6 12:00:45 1994", 45),
        (429, "soon", 1),
        (429, "-5", 0),
    ],
)
def test_the_next_try_waits_as_the_server_asks(castle, embeddings, slept, monkeypatch, status, after, seconds):
    monkeypatch.setattr("http.server.BaseHTTPRequestHandler.date_time_string", lambda self: NOON)
    replies = [(status, "slow down", {"Retry-After": after})]
    embeddings.answer = lambda texts: replies and replies.pop()
    listener = Listener()
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("TZ", "JST-9")
        time.tzset()
        result = castle.embed(observer=listener).result
    time.tzset()
    assert result["embedded"] == 1
    assert sum(slept) == pytest.approx(seconds, rel=0.2)
    assert any("waiting" in line for line in listener.lines) == (seconds > 1)


@pytest.mark.parametrize("after", ["600", "1e300", "Fri, 31 Dec 9999 23:59:59 GMT"])
def test_a_long_wait_ends_the_job_and_the_server_is_left_alone(castle, embeddings, slept, after):
    embeddings.answer = lambda texts: (429, "slow down", {"Retry-After": after})
    with fails("embed::failed", "request rate"):
        castle.embed()
    assert (len(embeddings.server.requests), slept) == (1, [])


def test_a_search_never_waits_and_goes_by_words_meanwhile(castle, embeddings):
    castle.embed()
    embeddings.answer = lambda texts: (429, "slow down", {"Retry-After": "100"})
    assert [castle.search("cat").ranking for _ in range(2)] == ["static", "static"]
    assert len(embeddings.server.requests) == 2
