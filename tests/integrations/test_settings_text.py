"""Entries go into settings files of any layout, and come out again, with all else left as it was."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle import InvalidInput
from memcastle.services.integrations import json_text
from memcastle.services.integrations.additions import Entry, SettingsFile
from memcastle.services.integrations.entries import with_entries, without_entries
from memcastle.services.integrations.receipts import SettingsRecord
from support.home import fails

PATH = Path("settings")
SERVER = Entry("the server", ("servers", "memcastle"), {"command": "/bin/ours", "args": ["é"]}, "/bin/ours")
HOOK = Entry("the hook", ("hooks", "Stop"), {"hooks": [{"command": "/bin/ours hook"}]}, "/bin/ours", in_list=True)


def install(text, syntax="jsonc"):
    entries = [SERVER] if syntax == "toml" else [SERVER, HOOK]
    defaults = {"wait": 5} if syntax == "toml" else {}
    edited = with_entries(
        SettingsFile(PATH, syntax, entries, defaults=defaults), text.encode(), SettingsRecord(syntax=syntax)
    )
    return edited.content.decode(), edited.record


def remove(text, record):
    return without_entries(PATH, text.encode(), record, was_created=False).content.decode()


GAPS = st.lists(st.sampled_from([" ", "\t", "\n", "\r\n", ' // KEEP, "}\n', "/* KEEP ] */"]), max_size=2).map("".join)
SCALARS = st.sampled_from(["1.50", "null", '"// no comment"', '"\\"/*,}"', '"\\u00e9 é"', "[1,]", '{"a":[],}'])


@st.composite
def containers(draw, members, brackets="{}"):
    """An object or a list of some of these members, with any spacing, comments and trailing comma."""
    chosen = [draw(GAPS) + draw(member) + draw(GAPS) for member in members if draw(st.booleans())]
    trailing_comma = "," if chosen and draw(st.booleans()) else ""
    return brackets[0] + ",".join(chosen) + trailing_comma + draw(GAPS) + brackets[1]


def member(key, values):
    return st.builds(lambda gap, value: f'"{key}":{gap}{value}', GAPS, values)


JSON_FILES = containers(
    [
        member("theme", SCALARS),
        member("hooks", containers([member("Stop", containers([SCALARS, SCALARS], "[]")), member("Start", SCALARS)])),
        member("servers", containers([member("theirs", SCALARS)])),
        member("last", SCALARS),
    ]
)


@settings(max_examples=150)
@given(JSON_FILES, st.sampled_from(["", "\ufeff"]))
def test_any_json_gains_the_entries_and_comes_back_byte_for_byte(text, bom):
    installed, record = install(bom + text)
    values = json_text.parse(installed.removeprefix(bom))
    assert values["servers"]["memcastle"] == SERVER.value
    assert values["hooks"]["Stop"][-1] == HOOK.value
    assert installed.count("KEEP") == text.count("KEEP")
    assert remove(installed, record) == bom + text


@settings(max_examples=100)
@given(JSON_FILES, st.sampled_from([["new"], ["servers", "new"], ["hooks", "new"]]))
def test_a_later_edit_to_any_json_outlasts_the_removal(text, location):
    installed, record = install(text)
    removed = remove(json_text.add(installed, location, 7), record)
    expected = json_text.parse(text)
    parent = expected.setdefault(location[0], {}) if len(location) > 1 else expected
    parent["new"] = 7
    assert json_text.parse(removed) == expected
    assert removed.count("KEEP") == text.count("KEEP")


def test_an_entry_is_laid_out_as_the_file_is():
    installed, record = install('{\r\n\t"servers": {\r\n\t\t"theirs": 1 // Why.\r\n\t}\r\n}')
    assert installed.startswith('{\r\n\t"servers": {\r\n\t\t"theirs": 1, // Why.\r\n\t\t"memcastle": {\r\n\t\t\t"comm')
    assert "\n" not in installed.replace("\r\n", "")
    assert record.original is None, "no copy is kept of a file that may hold secrets"


def test_a_comment_written_in_an_object_that_was_made_keeps_the_object():
    installed, record = install("{}")
    removed = remove(installed.replace('"servers": {', '"servers": { // Mine go here.'), record)
    assert "// Mine go here." in removed
    assert json_text.parse(removed) == {"servers": {}}


def test_a_hook_that_the_user_put_in_our_group_stays():
    installed, record = install("{}")
    values = json.loads(installed)
    values["hooks"]["Stop"][0]["hooks"].append({"command": "theirs"})
    assert json.loads(remove(json.dumps(values), record)) == {"hooks": {"Stop": [{"hooks": [{"command": "theirs"}]}]}}


TOML_FILES = [
    "",
    "\n\n",
    "# Only a comment",
    "#:schema config.json\n[other]\n",
    "wait = 5\n",
    'model = "m"',
    '\ufeffmodel = "m"\r\n\r\n[servers.theirs] # Mine.\r\ncommand = "x"\r\n\r\n# Below.\r\n[other]\r\nx = nan\r\n',
    "[servers]\n",
    'servers.theirs.command = "x"\n',
    'servers = { theirs = { command = "x" } } # Inline.\n',
    "servers = {}\n",
    'text = """\n[servers.memcastle]\n"""\nrows = [\n  [1],\n  ["servers"]\n]\n[[list]]\nday = 2026-01-01\n',
    'text = "a\u2028[b\u0085"\n',
]


@pytest.mark.parametrize("text", TOML_FILES)
def test_any_toml_gains_the_table_and_comes_back_byte_for_byte(text):
    installed, record = install(text, "toml")
    assert tomllib.loads(installed.removeprefix("\ufeff"))["servers"]["memcastle"] == SERVER.value
    assert "\r\n" not in text or "\n" not in installed.replace("\r\n", "")
    assert remove(installed, record) == text


def test_a_default_is_added_only_if_missing_and_removed_only_if_unchanged():
    assert tomllib.loads(install("wait = 9", "toml")[0])["wait"] == 9
    installed, record = install('model = "m"\n', "toml")
    assert remove(installed.replace("wait = 5", "wait = 9"), record) == 'wait = 9\nmodel = "m"\n'


def test_what_follows_our_table_stays_with_its_comments_and_our_subtables_go():
    installed, record = install('model = "m"\n', "toml")
    later = '\n# Trusted on Monday.\n[projects."/a"]\ntrust = true\n'
    subtable = '\n[servers."memcastle".tools.search]\napproval = "never"\n'
    assert remove(installed + later + subtable, record) == 'model = "m"\n' + later


@pytest.mark.parametrize(
    ("text", "syntax", "cause"),
    [
        ('{\n"a": 1\n"b": 2}', "jsonc", "line 3"),
        ("{,}", "jsonc", "does not parse"),
        ("{} /* open", "jsonc", "does not parse"),
        ('{\n"a": 1 // Why.\n}', "json", "no comment or trailing comma, as on line 2"),
        ("[]", "json", "does not hold an object"),
        ('{"hooks": []}', "json", "`hooks` is not an object"),
        ('{"hooks": {"Stop": null}}', "json", "`hooks.Stop` is not a list"),
        ('{"a":' * 100_000, "json", "nested too deeply"),
        ("a = 1\nb =", "toml", "does not parse"),
        ("servers = 3", "toml", "`servers` is not an object"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_take_an_entry_is_refused_with_the_cause(text, syntax, cause):
    with fails("integration::settings_invalid", cause):
        install(text, syntax)


@pytest.mark.parametrize("syntax", ["json", "toml"])
def test_settings_may_be_nested_a_hundred_deep(syntax):
    def nested(depth):
        return '{"a":' * depth + "1" + "}" * depth if syntax == "json" else f"{'.'.join('a' * depth)} = 1\n"

    assert remove(*install(nested(100), syntax)) == nested(100)
    for depth in (101, 600):
        with pytest.raises(InvalidInput, match="nested too deeply"):
            install(nested(depth), syntax)
