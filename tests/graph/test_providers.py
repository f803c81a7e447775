"""Extraction by a command or a server, which may misbehave."""

import json
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from memcastle.model import limits
from memcastle.model.errors import SourceFailed
from memcastle.model.extraction import KINDS, PREDICATES
from support.daemon import eventually
from support.extraction import Chat, Script, configure, message, names_in, statements_in
from support.home import Listener, fails
from support.prose import fake_key


def note(home, *texts):
    castle = home.castle
    for text in texts:
        castle.note(text, wing="work")
    return castle


def findings(castle):
    return [finding for finding in castle.doctor() if finding.area == "extraction"]


def test_a_command_reads_beside_the_built_in_rules_and_gets_no_secret(home):
    secret = fake_key("ghp_")
    note(home, "We hear that Ada lives in Paris.").extract()
    script = Script(home)
    configure(home, model="toy")
    castle = note(home, f"The token is {secret}. The cat likes milk. So it goes.")
    listener = Listener()

    assert castle.extract(observer=listener).result["extractors"] == {"builtin": 1, "command:toy": 2}
    assert statements_in(castle) == ["Ada located_in Paris", "cat related_to milk"]
    [fact] = castle.graph.facts.list("cat")
    assert (fact.extractor, fact.confidence, fact.evidence.quote) == ("command:toy", 0.7, "The cat likes milk.")
    [request] = script.requests
    assert request["vocabulary"] == {"kinds": list(KINDS), "predicates": list(PREDICATES)}
    assert request["model"] == "toy" and "preferences" not in request
    assert secret not in json.dumps(request) and not any(name.startswith("MEMCASTLE") for name in request["variables"])
    assert "may send it off this machine" in listener.lines[0]


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("CRASH", "exited with 1: out of memory"),
        ("FLOOD", "printed far more"),
        ("GARBLE", "printed no JSON"),
        ("MISSHAPE", "without lists"),
        pytest.param("STALL", "did not answer within 2 s", marks=pytest.mark.slow),
    ],
)
def test_a_poisonous_drawer_costs_only_itself_and_is_tried_again(home, word, cause):
    script = Script(home)
    if word == "STALL":
        configure(home, timeout_secs=2)
    castle = note(home, f"{word}: dog likes bones", "cat likes milk")
    listener = Listener()
    assert castle.extract(observer=listener).result["failed"] == 1
    assert cause in listener.lines[-1] and statements_in(castle) == ["cat related_to milk"]

    script.mend()
    result = castle.extract().result
    assert (result["drawers"], result["failed"], len(statements_in(castle))) == (1, 0, 2)


def test_cancelling_a_job_ends_its_program_at_once(home):
    script = Script(home)
    castle = note(home, "STALL")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(home.castle.extract)
        [request] = eventually(lambda: script.requests)
        castle.jobs.cancel(castle.jobs.list()[0].id)
        with fails("job::cancelled"):
            running.result(30)
    with pytest.raises(ProcessLookupError):
        os.kill(request["pid"], 0)


def test_a_provider_is_told_of_preferences_and_reads_low_sources_last(home, serve):
    home.write({"config.toml": '[preferences.sources.directory]\nlevel = "low"\n'}, ".config/memcastle")
    home.mine(home.write({"rumour.txt": "rumour"}))
    note(home, "mine")
    script = Script(home)
    home.castle.extract()
    sent = [(request["texts"], request["preferences"]) for request in script.requests]
    assert sent == [(["mine"], [{"level": "normal"}]), (["rumour"], [{"level": "low", "source": "directory"}])]

    chat = Chat(home, serve)
    home.castle.extract()
    _, authority, _ = json.loads(chat.server.requests[-1].body)["messages"]
    assert authority["role"] == "system" and '"level": "low"' in authority["content"]


def test_a_server_gets_the_key_and_the_start_of_each_drawer(home, serve):
    chat = Chat(home, serve)
    configure(home, api_key="sesame")
    chat.answer = lambda text, request: message('<think>{hm}</think>\n```json\n{"entities": [{"name": "one"}]}\n```')
    castle = note(home, "one " + "word " * 3_000)
    castle.extract()
    [request] = chat.server.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer sesame")
    assert len(chat.texts[0]) == limits.EXTRACTION_CHARS and names_in(castle) == ["one"]
    assert "sesame" not in json.dumps(castle.config.settings.without_secrets())


def test_a_server_that_refuses_json_mode_is_asked_without_it(home, serve):
    chat = Chat(home, serve)
    chat.answer = lambda text, request: (400, b"must be json_schema") if "response_format" in request else None
    castle = note(home, "one", "two")
    castle.extract()
    assert chat.texts == ["one", "one", "two"] and names_in(castle) == ["one", "two"]


@pytest.mark.parametrize(
    "reply",
    [
        (413, b"too long"),
        (200, b"<html>"),
        (200, b" " * (limits.EXTRACTION_REPLY_BYTES + 1)),
        message(None),
        message("I cannot help with that."),
        message('{"entities": [{"name": "poi'),
        message('{"answer": 42}'),
    ],
    ids=range(7),
)
def test_a_bad_reply_costs_only_its_drawer(home, serve, reply):
    chat = Chat(home, serve)
    chat.answer = lambda text, request: reply if text == "poison" else None
    castle = note(home, "poison", "sound")
    assert castle.extract().result["failed"] == 1 and names_in(castle) == ["sound"]


@pytest.mark.slow
def test_a_server_that_stalls_costs_only_that_drawer(home, serve):
    chat = Chat(home, serve)
    configure(home, timeout_secs=2)
    chat.answer = lambda text, request: time.sleep(4) if text == "poison" else None
    castle = note(home, "poison", "sound")
    assert castle.extract().result["failed"] == 1 and names_in(castle) == ["sound"]


def test_a_server_that_is_down_ends_the_job_and_a_refresh_deletes_nothing(home, serve):
    chat = Chat(home, serve)
    configure(home, api_key="sesame")
    chat.answer = lambda text, request: (401, b"the key sesame is wrong")
    castle = note(home, "We hear that Ada lives in Paris.", "two", "three")
    with fails("extract::failed", "answered 401: the key … is wrong"):
        castle.extract()
    assert len(chat.texts) == 2
    with fails("extract::failed"):
        castle.extract(refresh=True)
    assert statements_in(castle) == ["Ada located_in Paris"]


@pytest.mark.parametrize("fails_on", ["Zorblax", ""], ids=["drawer after drawer", "any text"])
def test_what_a_provider_says_is_shown_but_neither_stored_nor_logged(home, serve, monkeypatch, caplog, fails_on):
    monkeypatch.setattr(limits, "EXTRACTION_FAILURES", 1)
    chat = Chat(home, serve)
    chat.answer = lambda text, request: (413, b"cannot read Zorblax") if fails_on in text else None
    castle = note(home, "Zorblax was here")
    listener = Listener()
    with pytest.raises(SourceFailed) as raised:
        castle.extract(observer=listener)
    assert "cannot read Zorblax" in " ".join([*listener.lines, raised.value.message])
    assert castle.jobs.list()[0].error.endswith("answered 413")

    queued = castle.extract(detach=True)
    with castle.unattended().working(only=[queued.id]):
        eventually(lambda: "answered 413" in caplog.text)
    assert "Zorblax" not in caplog.text and b"cannot read" not in home.palace_bytes()


def test_redaction_keeps_the_correction_of_a_fact_whose_name_is_wrapped(home, serve, either_backend):
    relation = {"subject": "ada lovelace", "predicate": "uses", "object": "vim"}
    answer = {"entities": [{"name": "ada lovelace"}, {"name": "vim"}], "relations": [relation]}
    Chat(home, serve).answer = lambda text, request: message(json.dumps(answer))
    home.set(redact=False)
    home.mine(home.write({"a.txt": f"ada\nlovelace adores vim, and {fake_key('ghp_')}"}))
    castle = home.castle
    castle.extract()
    castle.graph.facts.invalidate(castle.graph.facts.list("vim")[0].id, never_true=True)

    castle.repair(apply=True, redact=True)
    assert castle.extract().result["drawers"] == 1
    assert castle.graph.facts.list("vim") == []


def test_a_provider_that_cannot_be_reached_or_started_is_reported(home):
    note(home, "one")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        configure(home, provider="http", model="toy", url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with fails("extract::failed", "cannot be reached"):
            home.castle.extract()
    configure(home, provider="command", command=home.path / "missing")
    with fails("extract::failed", "cannot be started"):
        home.castle.extract()


def test_failure_after_failure_ends_the_job_but_the_next_gets_past_them(home, serve, monkeypatch):
    monkeypatch.setattr(limits, "EXTRACTION_FAILURES", 2)
    chat = Chat(home, serve)
    chat.answer = lambda text, request: (413, b"too long") if "poison" in text else None
    castle = note(home, "poison one", "poison two", "poison three", "sound")
    with fails("extract::failed", "failed on 2 drawers in a row, and at last answered 413"):
        castle.extract()
    assert castle.extract().result["failed"] == 3 and names_in(castle) == ["sound"]
    assert findings(castle)[-1].summary == "the extractor http:toy has failed on 3 drawers"


@pytest.mark.parametrize("provider", ["http", "command"])
def test_a_provider_without_its_settings_leaves_no_job(home, provider):
    configure(home, provider=provider)
    with fails("extract::not_configured", "extraction\\."):
        home.castle.extract(detach=True)
    assert home.castle.jobs.list() == []


def test_doctor_says_where_text_goes_and_sends_none(home):
    assert [finding.summary for finding in findings(home.castle)] == ["the built-in extractor is up to date"]
    configure(home, provider="http", model="toy", url="https://models.invalid/v1")
    assert findings(home.castle)[0].summary.endswith("leaves this machine: it is sent to models.invalid")
