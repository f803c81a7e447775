import pytest

from support.clients import ok, over_stdio
from support.home import fails
from support.prose import paragraphs

VAULT = {
    "engine.md": "The engine burns [[fuel]], see [[unwritten]].",
    "fuel.md": "Methane, from the [[depot]].",
    "depot.md": '---\ntitle: "North \\"] --> <b>"\n---\nIt opens at nine.',
    "alone.md": "Nothing links here.",
}


@pytest.fixture
def ids(home):
    home.castle.sources.enable("markdown")
    home.mine("markdown", home.write(VAULT))
    return {each["source"]["uri"].rpartition("/")[2][:-3]: each["id"] for each in home.drawers()}


def test_a_hit_expands_to_what_it_links_to_and_what_links_to_it(home, ids):
    hit, *more = home.json("search", "methane", "--expand")
    assert (hit["id"], hit["link"]) == (ids["fuel"], None)
    assert [(each["via"], each["link"]["from"], each["link"]["to"]) for each in more] == [
        (["mentions"], ids["fuel"], ids["depot"]),
        (["mentions"], ids["engine"], ids["fuel"]),
    ]
    assert f"linked: this mentions {hit['short_id']}" in home.terminal("search", "methane", "--expand")[1]


def test_a_comment_expands_to_its_issue(home, github):
    repository = github.repository()
    repository.comment(repository.issue("Engine", "it stalls"), "try methane")
    home.mine("github", "acme/rocket")
    _, issue = home.castle.search("methane", expand=True)
    assert "stalls" in issue.drawer.content and issue.link.kind == "child-of"


def test_links_are_walked_as_a_tree_json_or_mermaid(home, ids):
    near = home.json("links", ids["engine"])
    assert [edge["to"] for edge in near["edges"]] == [ids["fuel"], None]
    tree = home.terminal("links", ids["engine"], "--depth", 2)[1]
    assert "│  └─" in tree and "not in the palace" in tree
    diagram = home.run("links", ids["engine"], "--depth", 2, "--format", "mermaid")[1]
    assert diagram.count("-->") == 2 and "<b>" not in diagram
    assert home.castle.drawers.links(ids["fuel"], limit=1).truncated
    with fails("input::invalid"):
        home.castle.drawers.links(ids["fuel"], depth=7)


def test_a_path_follows_links_either_way(home, ids):
    drawers = home.castle.drawers
    path = drawers.links(ids["depot"], to=ids["engine"])
    assert [each.id for each in path.nodes] == [ids["depot"], ids["fuel"], ids["engine"]]
    assert drawers.links(ids["depot"], to=ids["engine"], depth=1).nodes == []
    assert "No path" in home.terminal("links", ids["depot"], "--to", ids["alone"])[1]


@pytest.mark.parametrize("length", [2, 18])
def test_duplicates_are_linked_with_their_evidence_and_all_kept(home, either_backend, length):
    text = paragraphs(1, length)
    texts = {"a": text, "exact": text, "normalized": text.upper().replace(".", "!"), "near": "one more " + text}
    home.mine(home.write(texts | {f"other{n}": paragraphs(n, length) for n in range(2, 60)}))
    names = {each["id"]: each["name"] for each in home.drawers()}
    found = home.json("drawer", "duplicates", path := "project/files/a")["similar"]
    assert {names[each["drawer"]]: each["kind"] for each in found} == {kind: kind for kind in [*texts][1:]}
    assert 0.9 <= found[-1]["signals"]["similarity"] < 1
    assert [edge.kind for edge in home.castle.drawers.links(path).edges] == ["duplicates"] * 3


def test_rest_and_mcp_follow_links_too(home, ids, daemon):
    api = daemon().api
    assert len(ok(api.get("/search?q=methane&expand=true&ranking=lexical"))) == 3
    assert ok(api.get("/search?q=methane&where=a=b")) == []
    assert len(ok(api.post("/search", json={"query": "methane", "expand": True}))) == 3
    assert len(ok(api.get(f"/drawers/{ids['depot']}/links?to={ids['engine']}"))["edges"]) == 2
    assert ok(api.get(f"/drawers/{ids['depot']}/duplicates"))["similar"] == []
    with over_stdio(home, home.path) as agent:
        assert agent("search", query="methane", expand=True)[1]["via"] == ["mentions"]
        assert len(agent("links", drawer_id=ids["fuel"])["nodes"]) == 3
        assert {each["status"] for each in agent("audit")["result"]["findings"]} == {"ok"}


def test_copies_expand_together(home):
    home.castle.sources.enable("markdown")
    home.mine("markdown", home.write({"a.md": "argon", "b.md": "argon", "c.md": "[[a]]", "d.md": "[[b]]"}))
    assert len(home.json("search", "argon", "--expand")) == 3
    assert home.terminal("search", "argon", "--expand")[1].count("linked: this mentions") == 2
