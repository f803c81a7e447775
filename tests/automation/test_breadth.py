import pytest

from support.home import fails


@pytest.mark.parametrize(
    ("source", "key", "wide", "narrow"),
    [
        ("directory", "include", None, "*.md"),
        ("directory", "include", "", "*.md"),
        ("directory", "include", ["*.md", "*.txt"], "*.md"),
        ("directory", "exclude", None, "drafts"),
        ("directory", "exclude", "drafts", "old, drafts"),
        ("directory", "since", None, "2026-09"),
        ("directory", "since", "2026-08-31", "2026-09"),
        ("cel", None, "a,b", "a"),
        ("cel", None, "a", None),
    ],
)
def test_narrowing_is_free_and_the_way_back_needs_agreement(home, config, source, key, wide, narrow):
    castle = home.castle
    key = key or next(each["name"] for each in castle.sources.show(source).to_json()["options"] if each.get("breadth"))

    def change(value, **flags):
        given = {"unset_options": [key]} if value is None else {"options": {key: value}}
        return castle.miners.set("m", **given, **flags)

    options = {} if wide is None else {key: wide}
    castle.miners.set("m", source=source, locator=str(home.write({})), options=options)
    assert change(narrow).changed
    before = config.read_text()
    with fails("miner::scope_broadened", key):
        change(wide)
    assert config.read_text() == before
    assert change(wide, allow_broaden=True).changed


@pytest.mark.parametrize(
    ("key", "old", "new"), [("include", "{a,b}.md,{c,d}.txt", "{a,d}.txt"), ("include", "*.md", "*.txt")]
)
def test_a_change_that_is_not_provably_narrower_needs_agreement(home, notes, key, old, new):
    home.castle.miners.set("notes", options={key: old})
    with fails("miner::scope_broadened"):
        home.castle.miners.set("notes", options={key: new})


def test_a_locator_may_move_down_or_aside_but_not_up_or_away(home, config):
    top = home.write({"a/inner/x": "", "b/x": ""})
    (home.path / "link").symlink_to(top / "a")
    config.write_text('[[miners]]\nname = "m"\nsource = "claude"\nlocator = "~/link/"\n')
    miners = home.castle.miners
    for wider in ({"locator": str(top)}, {"unset": ["locator"]}):
        with fails("miner::scope_broadened", "locator"):
            miners.set("m", **wider)
    for place in ("a", "a/inner", "b"):
        assert miners.set("m", locator=str(top / place)).miner.locator == str(top / place)
    assert miners.set("m", locator=str(top), allow_broaden=True).identity_changed


def test_a_run_may_narrow_its_miner_and_widens_it_only_with_agreement_and_for_once(home, notes):
    home.castle.miners.set("notes", options={"include": "*.md"})
    assert home.castle.miners.run("notes", {"exclude": "old"}).result["documents"] == 1
    assert home.error("miner", "run", "notes", "include=*")["code"] == "miner::scope_broadened"
    assert home.texts() == ["the valve"]
    home.json("miner", "run", "notes", "include=*", "--allow-broaden")
    assert home.texts() == ["the pump", "the valve"]
    assert home.castle.miners.get("notes").options == {"include": "*.md"}
