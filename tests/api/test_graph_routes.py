"""Entities and facts over REST."""

from support.clients import ok, refused


def add(api, subject, place, since):
    body = {"subject": subject, "predicate": "located_in", "object": place, "valid_from": since}
    return ok(api.post("/relationships", json=body))


def places(api, name, **query):
    return [fact["object"]["name"] for fact in ok(api.get(f"/entities/{name}/relationships", params=query))]


def test_a_conflict_is_paged_and_corrected_and_then_right_at_each_date(api):
    paris, berlin = add(api, "Ada", "Paris", "2026-01"), add(api, "Ada", "Berlin", "2026-04")
    assert berlin["lifecycle"]["state"] == "conflicting"
    cursor = api.get("/entities/Ada/relationships", params={"limit": 1}).headers["x-memcastle-next-cursor"]
    assert places(api, "Ada", cursor=cursor) == ["Paris"]

    correction = f"/relationships/{paris['id']}/supersede"
    ok(api.post(correction, json={"by": berlin["id"]}))
    assert (places(api, "Ada"), places(api, "Ada", as_of="2026-03")) == (["Berlin"], ["Paris"])
    assert places(api, "Ada", include_expired=True) == ["Berlin", "Paris"]
    assert refused(api.post(correction, json={"by": berlin["id"]})) == (409, "graph::fact_not_current")


def test_each_error_has_its_status(api):
    add(api, "Grace", "Arlington", "2026")
    assert refused(api.get("/entities/nobody")) == (404, "graph::entity_not_found")
    assert refused(api.get("/relationships/nothing/history")) == (404, "graph::fact_not_found")
    assert refused(api.delete("/entities/Grace/aliases?alias=G")) == (404, "graph::alias_not_found")
    assert (
        refused(api.get("/graph?depth=4")) == refused(api.get("/relationships?as_of=soon")) == (400, "input::invalid")
    )
    assert refused(api.post("/entities/Grace/hide", headers={"X-MemCastle-Mode": "read_only"}))[0] == 403
    ok(api.post("/entities/Grace/hide"))
    body = {"subject": "Grace", "predicate": "uses", "object": "COBOL"}
    assert refused(api.post("/relationships", json=body)) == (409, "graph::entity_hidden")
