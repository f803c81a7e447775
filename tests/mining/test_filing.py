"""The rules of filing, through a source that yields whatever its `items` option says."""

from datetime import UTC, datetime

import pytest

from support.home import fails, skips
from support.prose import fake_key, paragraphs

SCRIPTED = """
def acquire(self, run):
    log.warning(f"from {run.cursor}")
    return eval(run.request.options["items"])
"""
MANIFEST = '[options.items]\ndescription = "What to yield"'


@pytest.fixture
def mine(home):
    home.add_source(SCRIPTED, MANIFEST)
    return lambda *items, locator=None, **flags: home.mine(
        "tested", locator, {"items": f"[{', '.join(items)}]"}, **flags
    )


def dated(text, day, **metadata):
    return f"Raw('a', {text!r}, {metadata!r}, updated_at='2026-01-{day:02}T00:00:00Z')"


def spans(home):
    drawers = sorted(home.drawers(historical=True), key=lambda each: each["valid_from"])
    return [(each["content"], each["valid_from"][:10], each["valid_to"] and each["valid_to"][:10]) for each in drawers]


def test_replaced_text_is_closed_when_its_replacement_begins(home, mine):
    mine(dated("first", 1))
    mine(dated("second", 5))
    assert spans(home) == [("first", "2026-01-01", "2026-01-05"), ("second", "2026-01-05", None)]


def test_an_older_revision_never_replaces_a_newer_one(home, mine):
    mine(dated("newer", 5))
    assert skips(mine(dated("older", 1), locator="another identity")) == {"older than what is filed": 1}
    assert home.texts(historical=True) == ["newer"]


def test_text_is_never_valid_from_the_future_nor_from_before_what_it_replaces(home, mine):
    mine("Raw('a', 'first', {'occurred_at': '2999-01-01T00:00:00Z'})")
    mine("Raw('a', 'second', {'occurred_at': '2001-01-01T00:00:00Z'})")
    first, second = home.castle.drawers.history(home.drawers()[0]["id"]).versions
    assert first.valid_from <= second.valid_from == first.valid_to <= datetime.now(UTC)


def test_a_change_of_metadata_alone_replaces_no_drawer(home, mine):
    mine(dated("text", 1, title="Walrus", tags=["a"], room="here"))
    (before,) = home.drawers()
    mine(dated("text", 2, title="Narwhal", tags=["b"], room="there"))
    (after,) = home.drawers(historical=True)
    assert (after["id"], after["valid_from"]) == (before["id"], before["valid_from"])
    assert (after["tags"], after["room_name"]) == (["b"], "there")
    assert [len(home.castle.search(word)) for word in ("walrus", "narwhal")] == [0, 1]


def test_a_document_that_the_origin_superseded_is_history_only(home, mine):
    mine(dated("text", 1))
    mine(dated("text", 3, superseded=True))
    mine(dated("text", 4, superseded=True, title="Retitled"))
    assert spans(home) == [("text", "2026-01-01", "2026-01-03")]


@pytest.mark.parametrize("change", ["settings", "source version"])
def test_another_recipe_processes_documents_again_and_keeps_their_dates(home, mine, change):
    items = (dated(text := paragraphs(1, 20), 1), "Checkpoint(7)")
    mine(*items)
    assert mine(*items)["warnings"] == ["from 7"]
    if change == "settings":
        home.set(chunk_chars=500)
    else:
        home.add_source(
            SCRIPTED + "def normalize(self, raw):\n    return Document(raw.body.upper())", MANIFEST, version="1.1.0"
        )
    result = mine(*items)
    assert (result["warnings"], result["documents"]) == (["from None"], 1)
    assert "".join(each["content"] for each in home.drawers()) == (text if change == "settings" else text.upper())
    assert {each["valid_from"] for each in home.drawers()} == {"2026-01-01T00:00:00Z"}
    assert len(home.castle.search(text[:200], as_of="2026-02", limit=200)) <= len(home.drawers())


def test_the_cursor_belongs_to_the_identity_and_full_ignores_it(home, mine):
    mine(dated("text", 1), "Checkpoint(7)")
    assert mine(locator="another")["warnings"][0] == "from None"
    assert mine()["warnings"] == ["from 7"]
    assert mine(full=True)["warnings"][0] == "from None"


def test_a_cursor_that_the_source_refuses_is_dropped(home, mine):
    mine("Checkpoint(7)")
    home.add_source(SCRIPTED + "cursor_version = 2", MANIFEST)
    assert mine(dated("text", 1))["warnings"] == ["from None"]


def test_the_cursor_does_not_pass_a_removal_that_was_refused(home, mine):
    mine("*(Raw(str(n), 'text') for n in range(30))", "Checkpoint(1)")
    removals = ("*(Removed(str(n)) for n in range(30))", "Checkpoint(2)")
    with fails("mining::retirement_refused"):
        mine(*removals)
    result = mine(*removals, yes=True)
    assert (result["warnings"], result["removed"]) == (["from 1"], 30)


def test_a_source_may_ask_the_host_to_wait(home):
    home.add_source(
        """
        def acquire(self, run):
            yield Raw(f"after {run.cursor}", "text")
            if run.cursor is None:
                yield Checkpoint(1)
                raise RetryAfter("busy", 0)
        """
    )
    assert home.mine("tested")["documents"] == 2


def test_a_chosen_wing_moves_the_drawers_and_is_kept_to(home, mine):
    mine(dated("text", 1))
    (before,) = home.drawers()
    mine(dated("text", 1), wing="chosen")
    mine(dated("text", 1), "Raw('b', 'more')")
    assert [each["wing_name"] for each in home.drawers(historical=True)] == ["chosen", "chosen"]
    assert home.drawers()[0]["id"] == before["id"]


def test_every_stored_string_is_redacted_and_free_of_nul(home, mine):
    key = fake_key("sk-ant-")
    fields = dict.fromkeys(["title", "name", "room", "project", "uri"], key) | {"tags": [key], "metadata": {key: [key]}}
    split = f"{key[:12]}\0{key[12:]}"
    mine(
        f"Raw('a', {split!r}, {fields!r}, revision={key!r}, state={key!r})",
        f"Skip({key!r}, {key!r})",
        f"Checkpoint({key!r})",
        locator=key,
    )
    assert home.texts() == ["[redacted:api-key]"]
    assert key[7:].lower().encode() not in home.palace_bytes().lower()


def test_a_sources_cuts_are_kept_and_long_pieces_are_split_again(home):
    home.set(chunk_chars=200)
    home.add_source(
        f"""
        def acquire(self, run):
            yield Raw("a", "éé {fake_key("ghp_")} | two | " + "word " * 60)
        def chunk(self, document, max_chars):
            return [10, *(at for at, mark in enumerate(document.text) if mark == "|")]
        """
    )
    home.mine("tested")
    pieces = [each["content"] for each in home.drawers()]
    assert pieces[:2] == ["éé [redacted:github-token]", "| two "]
    assert "".join(pieces[2:]) == "| " + "word " * 60
    assert max(map(len, pieces)) <= 200


def test_one_bad_document_is_a_counted_skip(home, mine):
    deep = "{'metadata': {'deep': eval('[' * 80 + ']' * 80)}}"
    odd = "{'room': 'a/b', 'name': '..', 'occurred_at': 'soon', 'metadata': {'n': float('nan')}}"
    assert skips(mine("Raw('', 'no id')", f"Raw('deep', 'x', {deep})", f"Raw('odd', 'kept', {odd})")) == {
        "invalid document": 2
    }
    (drawer,) = home.drawers()
    assert (drawer["room_name"], drawer["name"], drawer["source"]["origin"]["metadata"]) == (
        "things",
        None,
        {"n": None},
    )


def test_max_documents_stops_a_run_and_the_next_goes_on(home):
    root = home.write({f"{number}.txt": f"text {number}" for number in range(5)})
    home.set(max_documents=2)
    runs = [home.mine(root) for _ in range(3)]
    assert [(each["documents"], each["truncated"]) for each in runs] == [(2, True), (2, True), (1, False)]


def test_a_dry_run_counts_what_a_real_one_does_and_writes_nothing(home):
    root = home.write({"a.txt": "one", "b.txt": "two"})
    assert home.mine(root, dry_run=True)["created"] == 2
    assert not home.palace.exists()
    home.mine(root)
    home.write({"a.txt": "edited", "c.txt": "new"})
    (root / "b.txt").unlink()
    before = home.drawers(historical=True), home.castle.sources.mined()
    dry = home.mine(root, dry_run=True)
    assert (home.drawers(historical=True), home.castle.sources.mined()) == before
    real = home.mine(root)
    assert [[each[key] for key in ("created", "superseded", "retired")] for each in (dry, real)] == [[1, 1, 1]] * 2


def test_documents_that_are_never_filed_do_not_use_up_max_documents(home):
    home.mine(root := home.write({"a.txt": "one", "b.txt": "two"}))
    home.castle.forgetting.forget(str(root))
    home.set(max_documents=2)
    assert home.mine(home.write({"c.txt": "three"}))["created"] == 1
