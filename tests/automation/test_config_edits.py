import os
import resource
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle.config.edit_entries import put_entry
from support.home import fails

OPTIONS = [
    "",
    'options = { include = "*.md" }  # @ inline\n',
    'options.include = "*.md"\noptions.since = 2026-09-01  # @ dotted\n',
    '[miners.options]\ninclude = [\n  "*.md",  # @ item\n  ["[x]"],\n]\n',
    '\n# @ subtable\n[miners.options]  # @ beside\ninclude = """\n[[miners]]\n# text\n"""\n',
]


@st.composite
def files(draw):
    """The blocks of a config, by the name that each has in its comments."""
    blocks = {}
    for number in range(draw(st.integers(1, 5))):
        kind = draw(st.sampled_from(["miners", "miners", "triggers", "table"]))
        text = draw(st.sampled_from(["", "# @ above\n", "# @ one\n  # [[miners]] @\n"]))
        text += f"[table{number}]" if kind == "table" else f"[[{kind}]]"
        text += draw(st.sampled_from(["\n", "  # @ header\n"])) + 'name = "@"\n'
        text += draw(st.sampled_from(["", '# @ inside\nwing = "w"  # @ wing\n']))
        text += draw(st.sampled_from(OPTIONS)) if kind == "miners" else ""
        blocks[f"entry{number}"] = text.replace("@", f"entry{number}")
        blocks[f"gap{number}"] = draw(st.sampled_from(["", "\n", f"\n# apart {number}\n\n"]))
    return blocks


entries = st.fixed_dictionaries(
    {},
    optional={
        "wing": st.text(st.characters(codec="utf-8"), max_size=8),
        "enabled": st.booleans(),
        "options": st.dictionaries(
            st.sampled_from(["include", "since", "a.b"]), st.sampled_from(["# x", ["a"], True]), min_size=1
        ),
    },
)


@settings(max_examples=300)
@given(files(), st.data(), st.none() | entries)
def test_adding_changing_or_removing_an_entry_moves_nobody_elses_comment(blocks, data, values):
    text = "".join(blocks.values())
    names = [each["name"] for each in tomllib.loads(text).get("miners", [])]
    name = data.draw(st.sampled_from([*names, "new"]))
    values = None if values is None else {"name": name, **values}
    edited = put_entry(text, "miners", name, values)
    saved = {each["name"]: each for each in tomllib.loads(edited).get("miners", [])}
    assert saved.get(name) == values
    rest = edited
    for other, block in blocks.items():
        if other != name and block.strip():
            _, found, rest = rest.partition(block.strip())
            assert found, edited
    if values is None:
        assert name not in edited
    elif name in names:
        assert blocks[name].partition("name =")[0] in edited


def test_an_edit_keeps_the_files_link_mode_and_line_ends(home, config):
    real = home.write({"memcastle.toml": "# mine\r\n[jobs]\r\nhistory = 5\r\n"}, "dotfiles")
    (real := real / "memcastle.toml").chmod(0o640)
    config.unlink()
    config.symlink_to(real)
    before = real.read_bytes()
    home.castle.miners.set("hub", source="github")
    assert real.read_bytes() == before + b'\r\n[[miners]]\r\nname = "hub"\r\nsource = "github"\r\n'
    assert (config.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    home.castle.miners.remove("hub")
    assert real.read_bytes() == before


def test_a_write_that_fails_half_way_leaves_the_old_file_and_no_scrap(home, config):
    config.write_text(before := "# a comment\n" * 1000)
    home.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # The limit would cut those files short too, for every later test.
    error = home.error(
        *("miner", "set", "hub", "--source", "github"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert error["code"] == "store::disk_full"
    assert (config.read_text(), os.listdir(config.parent)) == (before, ["config.toml"])


def test_edits_at_the_same_time_all_land(home, config):
    castles = {f"m{number}": home.castle for number in range(8)}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: castles[name].miners.set(name, source="github"), castles))
    assert {each.name for each in home.castle.miners.list()} == castles.keys()


def test_entries_in_an_inline_list_are_read_but_not_rewritten(home, config):
    config.write_text(before := 'miners = [{ name = "hub", source = "github" }]\n')
    assert home.castle.miners.get("hub").source == "github"
    with fails("miner::config_file", "cannot edit safely"):
        home.castle.miners.disable("hub")
    assert config.read_text() == before
    config.write_text("miners = []\n")
    assert home.castle.miners.set("hub", source="github").created


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("enable = true", r":4: miners: enable: is not a known key \(the keys are .*enabled"),
        ('[[miners]]\nname = "hub"\nsource = "github"', ":5: two miners are named hub"),
        ('options = { api_key = "x" }', ":4: .*would hold a secret"),
        ("options = { include = { a = 1 } }", ":4: .*must hold only"),
        ('locator = "/a\\u0000"', ":4: .*valid UTF-8"),
        ('credential = { type = "env" }', ":4: .*takes `name`"),
        ('[triggers]\nname = "t"', ":4: .*double brackets"),
    ],
)
def test_a_bad_entry_is_named_by_its_line_and_blocks_edits_but_no_search(home, config, more, said):
    config.write_text(before := f'[[miners]]\nname = "hub"\nsource = "github"\n{more}\n')
    with fails("config::invalid", said):
        home.castle.miners.list()
    with fails("miner::config_file", said):
        home.castle.miners.set("other", source="github")
    assert (config.read_text(), home.castle.search("anything")) == (before, [])


@pytest.mark.parametrize(
    ("line", "said"), [("port =\u00a01", "no-break space"), ("bind = \u201c::1\u201d", "quotation mark")]
)
def test_a_pasted_lookalike_character_is_named(home, config, line, said):
    config.write_text(f"[server]\n{line}\n")
    with fails("config::invalid", f":2: .*{said}"):
        home.castle.status()
