import hmac
import signal
import socket

import httpx
import pytest

from support.daemon import eventually

SECRET = "a shared secret of some length"


@pytest.fixture
def castle(home, steps):
    home.environ |= {
        "MEMCASTLE_WEBHOOK_ENABLE": "true",
        "MEMCASTLE_WEBHOOK_PORT": "0",
        "MEMCASTLE_WEBHOOK_MAX_BODY_BYTES": "1000",
        "MEMCASTLE_WEBHOOK_MAX_CONCURRENT": "2",
        "HOOK": SECRET,
    }
    castle, credential = home.castle, {"type": "env", "name": "HOOK"}
    for name, settings in (("a", {}), ("b", {"auth": "token"})):
        castle.miners.set(name, source="steps", locator=name)
        castle.triggers.set(name, miner=name, type="webhook", credential=credential, settings=settings, enabled=True)
    return castle


def deliver(running, id="", body=b"{}", secret=SECRET, name="a", **more):
    address = eventually(lambda: running.record()["webhook_addr"])
    proof = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    headers = {"X-Hub-Signature-256": proof, "X-GitHub-Delivery": id, "X-MemCastle-Token": secret}
    url = f"http://{address}/hooks/{name}"
    return httpx.post(url, content=body, headers=headers | more, trust_env=False, timeout=60)


def test_a_burst_is_one_waiting_run_and_an_accepted_delivery_survives_a_crash(home, castle, steps, daemon):
    steps.hold(0)
    first = daemon()
    assert deliver(first, "1").json()["status"] == "queued"
    steps.await_held("a")
    outcomes = [deliver(first, id).json()["status"] for id in "23411"]
    assert outcomes == ["queued", "coalesced", "coalesced", "duplicate", "duplicate"]
    assert sorted(job.status for job in castle.jobs.list(kind="mine")) == ["queued", "running"]
    first.stop(signal.SIGKILL)
    steps.release()
    second = daemon()
    eventually(lambda: {job.status for job in castle.jobs.list()} == {"completed"})
    assert home.texts() == steps.texts("a")
    assert deliver(second, "3").json()["status"] == "duplicate"


def test_each_bad_delivery_has_its_own_answer_and_stops_nothing(home, castle, steps, daemon):
    running = daemon()
    assert deliver(running, secret="forged").status_code == 401
    assert deliver(running, secret="forged", name="b").status_code == 401
    assert deliver(running, name="unknown").status_code == 401
    assert deliver(running, body=b"x" * 1_001).status_code == 413
    assert deliver(running, Origin="https://example.com").status_code == 403
    assert castle.jobs.list() == []

    host, port = running.record()["webhook_addr"].split(":")
    with (
        socket.create_connection((host, int(port)), 60) as one,
        socket.create_connection((host, int(port)), 60) as other,
    ):
        for slow in (one, other):
            slow.sendall(b"POST /hooks/a HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{")
        eventually(lambda: deliver(running, secret="forged").status_code == 429)
        assert deliver(running, name="b").status_code == 202
        assert one.recv(100).startswith(b"HTTP/1.1 408")
    assert deliver(running, body=b"x" * 1_000).status_code == 202
    eventually(lambda: home.texts() == steps.texts("a", "b"))


def test_a_taken_port_is_reported_and_tried_again(home, castle, daemon):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        home.environ["MEMCASTLE_WEBHOOK_PORT"] = str(squatter.getsockname()[1])
        running = daemon()
        assert "another program has that port" in castle.triggers.get("a").reason
        assert running.api.get("/health").is_success
    assert deliver(running).status_code == 202


def test_githubs_largest_delivery_is_taken_and_no_larger_one(home, castle, daemon):
    del home.environ["MEMCASTLE_WEBHOOK_MAX_BODY_BYTES"], home.environ["MEMCASTLE_WEBHOOK_MAX_CONCURRENT"]
    running = daemon()
    largest = b"x" * (25 << 20)
    assert deliver(running, secret="forged", body=largest).status_code == 401
    assert deliver(running, name="unknown", body=largest).status_code == 401

    host, port = running.record()["webhook_addr"].split(":")
    head = f"POST /hooks/a HTTP/1.1\r\nHost: a\r\nX-Hub-Signature-256: 0\r\nContent-Length: {len(largest) + 1}"
    with socket.create_connection((host, int(port)), 60) as larger:
        larger.sendall(f"{head}\r\n\r\n".encode())
        assert larger.recv(100).startswith(b"HTTP/1.1 413")
    assert deliver(running, body=largest).status_code == 202
