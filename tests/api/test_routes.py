"""Each route, used as it is meant to be. The token's and `shutdown` are with the guards."""

import json

import httpx

from support import oauth
from support.clients import ended, ok, refused
from support.daemon import eventually
from support.home import drawers_in, source_files
from support.registry import Publisher, archive_of

ENDLESS = "def acquire(self, run):\n    import time\n    time.sleep(600)\n    yield Raw('a', 'b')"


def ids(answer):
    return [item["id"] for item in ok(answer)]


def test_the_daemon_describes_itself(shared, api):
    assert ok(api.get("/status"))["palace_path"] == str(shared.home.palace)
    assert ok(api.get("/config"))["auth"] == {"enabled": True}
    assert ok(api.get("/doctor"))["findings"]
    assert ok(api.get("/openapi.json"))["paths"]["/api/search"]["get"]["security"]


def test_wings_rooms_and_drawers_are_made_read_replaced_and_deleted(api):
    wing = ok(api.post("/wings", json={"name": "west wing"}), 201)
    assert ok(api.post("/wings", json={"name": "west wing"}))["created"] is False
    assert wing["id"] in ids(api.get("/wings"))
    room = ok(api.post("/wings/west wing/rooms", json={"name": "hall"}), 201)
    assert ids(api.get(f"/wings/{wing['id']}/rooms")) == [room["id"]]
    at = "/wings/west wing/rooms/hall"
    old = ok(api.post(f"{at}/drawers", json={"name": "a/b.md", "content": "old"}), 201)
    taken = api.post(f"{at}/drawers", json={"name": "a/b.md", "content": "other"})
    assert refused(taken) == (409, "palace::drawer_name_taken")
    new = ok(api.post(f"/drawers/{old['id']}/supersede", json={"content": "new"}))["replacement"]
    assert ok(api.get(f"{at}/drawers/a/b.md")) == ok(api.get(f"/drawers/{new['id']}")) == new
    assert [drawer["preview"] for drawer in ok(api.get(f"{at}/drawers"))] == ["new"]
    assert len(ok(api.get(f"/drawers/{old['id']}/history"))["versions"]) == 2
    assert ok(api.get("/wings/west wing"))["rooms"] == [ok(api.get(at))]
    assert ok(api.delete(f"{at}/drawers/a/b.md"))["drawers"] == 1
    assert ok(api.delete(at)) == {"wings": 0, "rooms": 1, "drawers": 0}
    assert ok(api.delete("/wings/west wing"))["wings"] == 1
    assert refused(api.get("/wings/west wing")) == (404, "palace::wing_not_found")


def test_search_and_recall_take_their_filters_in_the_query_or_the_body(api):
    at = "/wings/zoo/rooms/r/drawers"
    old = ok(api.post(at, json={"content": "old zebra", "tags": ["a", "b"]}), 201)
    new = ok(api.post(f"/drawers/{old['id']}/supersede", json={"content": "zebra"}))["replacement"]
    span = {"from": "2000-01-01", "until": new["valid_from"]}
    for path in ("/search", "/recall"):
        assert ids(api.get(f"{path}?q=zebra&tags=a,b&wing=zoo")) == [new["id"]]
        assert ids(api.get(f"{path}?query=zebra&tags=a&tags=c")) == []
        assert ids(api.get(path, params={"q": "zebra", **span})) == [old["id"]]
        assert len(ids(api.get(path, params={"q": "zebra", "from": "2000-01-01"}))) == 2
        for temporal, expected in (
            ("current", {new["id"]}),
            ("all", {old["id"], new["id"]}),
            ({"as_of": old["valid_from"]}, {old["id"]}),
            ({"between": span}, {old["id"]}),
        ):
            body = {"text": "zebra", "filter": {"temporal": temporal}}
            assert set(ids(api.post(path, json=body))) == expected
        assert refused(api.get(path)) == (400, "input::invalid")


def test_what_is_written_is_there_on_waking_and_in_the_export(api):
    whose = {"agent_identity": "claude", "wing": "waking"}
    entry = ok(api.post("/diary", json=whose | {"content": "an entry"}), 201)
    note = {"wing": "waking", "room": "r", "content": "a note", "requested_by": "a script"}
    written = ok(api.post("/notes", json=note | {"project": "kite"}), 201)
    assert written["provenance"]["requested_by"] == "a script"
    items = [{"destination": "project", "content": f"{n}", "project": "kite"} for n in range(250)]
    job = ok(api.post("/jobs", json={"type": "checkpoint", "payload": {"items": items}}), 201)
    assert ids(api.get("/diary", params=whose)) == [entry["id"]]
    woken = ok(api.get("/wake-up", params=whose | {"project": "kite"}))
    assert (woken["diary"]["id"], woken["recent_notes"][0]["id"]) == (entry["id"], written["id"])
    assert len(woken["recent_highlights"]) == 10
    header, *rest = map(json.loads, api.get("/export").iter_lines())
    drawers = drawers_in(rest)
    assert header["type"] == "header"
    assert set(job["result"]["drawers"]) < {drawer["id"] for drawer in drawers}


def test_a_mined_folder_is_listed_reconciled_and_forgotten(shared, api):
    folder = shared.home.write({"a.md": "quokka"}, "allowed/zoo")
    job = ok(api.post("/jobs", json={"type": "mine", "path": str(folder)}), 201)
    assert ended(lambda: ok(api.get(f"/jobs/{job['id']}")))["requested_by"] == "http"
    assert ids(api.get("/jobs?status=completed&kind=mine&limit=1")) == [job["id"]]
    assert str(folder) in json.dumps(ok(api.get("/sources"))["sources"])
    (folder / "unfiled.md").write_text("more")
    assert "unfiled.md" in json.dumps(ok(api.post("/reconcile", json={"path": str(folder)})))
    target = {"target": str(folder / "a.md")}
    for dry_run, left in ((True, 1), (False, 0)):
        assert ok(api.post("/forget", json=target | {"dry_run": dry_run}))["drawers"] == 1
        assert len(ids(api.get("/search?q=quokka"))) == left
    assert len(ok(api.get("/tombstones"))) == 1
    assert ok(api.post("/forget/undo", json=target)) == {"documents": 1}


def test_miners_and_triggers_are_saved_run_and_removed_and_their_jobs_steered(shared, api):
    shared.home.add_source(ENDLESS, name="endless")
    miner = "/miners/slow"
    trigger = "/triggers/often"
    assert ok(api.put(miner, json={"source": "endless"}), 201)["created"]
    assert ok(api.put(miner, json={"wing": "slow"}))["changed"]
    polling = {"miner": "slow", "type": "schedule", "settings": {"cron": "0 0 29 2 *"}}
    assert ok(api.put(trigger, json=polling), 201)["trigger"]["enabled"] is False
    for path in (miner, trigger):
        assert ok(api.post(f"{path}/disable"))["enabled"] is False
        assert ok(api.post(f"{path}/enable"))["enabled"] is ok(api.get(path))["enabled"] is True
    for kind, name in (("miners", "slow"), ("triggers", "often")):
        assert [entry["name"] for entry in ok(api.get(f"/{kind}"))[kind]] == [name]
        assert ok(api.post(f"/{kind}/reload"))[kind] == 1

    job = f"/jobs/{ok(api.post(f'{miner}/run'), 201)['id']}"
    for action, status in (("pause", "paused"), ("resume", "running"), ("cancel", "cancelled")):
        ok(api.post(f"{job}/{action}"))
        eventually(lambda status=status: ok(api.get(job))["status"] == status)
    assert refused(api.post(f"{job}/retry"))[0] == 400
    assert ok(api.post(f"{trigger}/fire"))["outcome"] == "queued"
    ok(api.post(f"/jobs/{ids(api.get('/jobs'))[0]}/cancel"))
    assert ok(api.delete(trigger)) == {"removed": "often"}
    assert ok(api.delete(miner)) == {"removed": "slow", "triggers": []}
    assert refused(api.get(miner)) == (404, "miner::not_found")


def test_a_source_is_found_installed_with_consent_updated_and_removed(shared, api):
    publisher = Publisher(shared.home)
    reads = '[permissions.filesystem]\nread = ["locator"]'
    publisher.publish("1.0.0-alpha.beta", reads)
    new = {"location": str(publisher.site), "keys": [publisher.key]}
    registry = ok(api.post("/registries", json=new), 201)
    assert ok(api.get("/registries")) == [registry]
    assert ok(api.get("/source-registry/search?q=demo"))["entries"][0]["name"] == "demo"
    body = {"name": "demo", "version": "1.0.0-alpha.beta"}
    offer = ok(api.get("/source-registry/sources/demo", params={"version": body["version"]}))
    install = "/source-registry/install"
    assert refused(api.post(install, json=body)) == (400, "source::consent_required")
    assert "version" in api.post(install, json=body | {"version": "1.tar.gz"}).json()["error"]
    ok(api.post(install, json=body | {"consent": offer["consent_digest"]}), 201)
    publisher.publish("1.1.0", reads)
    assert ok(api.get("/source-registry/updates"))["updates"][0]["to"] == "1.1.0"
    assert ok(api.post("/source-registry/update", json={}))[0]["status"] == "updated"
    source = "/source-packages/demo"
    assert ok(api.post(f"{source}/enable")) != ok(api.post(f"{source}/disable"))
    assert ok(api.get(source))["version"] == "1.1.0"
    assert ok(api.delete(source)) == {"removed": "demo"}
    assert ok(api.delete(f"/trusted-keys/{publisher.key_id}")) == {"removed": publisher.key_id}
    ok(api.delete("/registries", params={"location": registry["location"]}))
    assert ok(api.get("/registries")) == []
    shared.home.write({"one/a.jsonl": "{}\n"}, ".claude/projects")
    assert "claude" in json.dumps(ok(api.get("/sources/discovered")))


def test_an_uploaded_source_signs_in_with_either_flow_or_a_token_and_out(shared, api, serve):
    url = serve(oauth.OAuthServer()).url
    config = shared.home.path / ".config/memcastle/config.toml"
    config.parent.mkdir(parents=True, exist_ok=True)
    with config.open("a") as file:
        file.write(f'\n[endpoints]\nsigned = "{url}"\n')
    archive = archive_of(source_files("signed", manifest=oauth.MANIFEST.format(url=url)))
    assert refused(api.post("/source-packages", content=b"no archive"))[0] == 400
    assert refused(api.post("/source-packages", content=archive))[1] == "source::consent_required"
    consent = {"consent": shared.home.castle.packages.offer(archive).consent_digest}
    ok(api.post("/source-packages", content=archive, params=consent), 201)
    auth = "/source-packages/signed/auth"
    device = ok(api.post(auth))
    assert (device["kind"], device["user_code"]) == ("device", "WXYZ-1234")
    assert ok(api.post(f"{auth}/{device['flow']}/wait"))["status"] == "signed_in"
    browser = ok(api.post(auth, json={"browser": True}))
    wait = f"{auth}/{browser['flow']}/wait"
    assert ok(api.post(wait, json={"timeout": 0})) == {"status": "pending"}
    httpx.get(browser["url"], follow_redirects=True, trust_env=False)
    assert ok(api.post(wait))["status"] == "signed_in"
    assert refused(api.post(f"{auth}/other/wait")) == (404, "credential::flow_not_found")
    assert ok(api.delete(auth))["signed_in"] is False
    assert ok(api.post(auth, json={"token": "secret-token"}))["signed_in"]
    assert ok(api.get(auth))[0]["signed_in"] and "secret-" not in api.get(auth).text


def test_events_name_what_any_process_changes_and_hold_no_text(shared, api):
    with api.stream("GET", "/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        lines = stream.iter_lines()
        events = []
        assert [next(lines), next(lines)] == ["event: open", 'data: {"kind": "open"}']
        item = {"destination": "general", "wing": "eventful", "content": "confidential"}
        job = shared.home.castle.checkpoint({"items": [item]})
        for line in lines:
            assert "confidential" not in line
            if line.startswith("data: "):
                events.append(json.loads(line.removeprefix("data: ")))
                if (events[-1].get("id"), events[-1].get("status")) == (job.id, "completed"):
                    break
    assert {"kind": "drawer", "action": "created", "id": job.result["drawers"][0]} in events
    assert {"job", "wing", "room", "drawer"} <= {event["kind"] for event in events}
