"""The `aider` source."""

import random
import re
from pathlib import Path

import pytest

from support.home import fails
from support.more_transcripts import Aider, said

NAME = ".aider.chat.history.md"
THINKING = "<thinking-content-7bbe>\n\n#### THOUGHT\n\n</thinking-content-7bbe>\n\n"
# What a model may write that looks like Aider's own markup.
LOOK_ALIKES = ["#### Step one", "> A quote", "```", ">>>>>>> REPLACE", "# A heading", "Two spaces  ", "####"]


@pytest.fixture(autouse=True)
def _enabled(home):
    home.castle.sources.enable("aider")


def stripped(text):
    return re.sub(r" +$", "", text, flags=re.MULTILINE)


def test_prompts_replies_and_work_are_filed_and_commands_and_notices_are_not(home):
    history = Aider().start().user("/add valve.py").notice("Added valve.py to the chat").user("")
    history.user("/ask Why does it leak?").user("Why does it leak?")
    history.reply(THINKING + "The seal.", usage="Tokens: 2k sent, 1k cache hit, 9 received.\nCost: $0.01 message.")
    history.user("/model other").user("Mend it\n\nat once").reply("Mended.")
    history.user("Add file to the chat? (Y)es/(N)o/(A)ll [Yes]: a")
    history.notice("Applied edit to valve.py").notice("Commit 1a2b3c4 fix: Seal").user("/run make").notice("OUTPUT")
    history.start("2026-03-02 10:00:00").user("/exit").start("2026-03-03 10:00:00").user("/tmp/x is gone").reply("So?")
    folder = home.write({NAME: str(history)}, "rocket")

    assert home.mine("aider", folder)["skips"] == []
    assert said(home) == [
        "/tmp/x is gone | So?",
        "Mend it | at once | Mended. | [tool: edit] valve.py | [tool: commit] 1a2b3c4 | [tool: run] make",
        "Why does it leak? | [tool: add] valve.py | The seal.",
    ]
    assert [entry["project"] for entry in home.json("timeline")] == ["rocket", "rocket"]
    assert len(home.json("timeline", "--file", "valve.py")) == 1

    home.write({NAME: str(history.user("More").reply("Yes."))}, "rocket")
    result = home.mine("aider", folder)
    assert (result["documents"], result["unchanged"], result["superseded"]) == (1, 3, 0)


def test_a_history_reads_the_same_however_an_editor_has_saved_it(home):
    chance = random.Random(1)
    history = Aider()
    expected = []
    for number in range(60):
        if number % 4 == 0:
            history.start(f"2026-03-01 09:{number:02}:00")
        lines = [f"Reply {number}", *chance.choices(LOOK_ALIKES, k=4), "End"]
        reply = "".join(line + chance.choice(["\n", "\n\n"]) for line in lines).strip()
        is_interrupted = number % 4 == 2
        history.user(f"Prompt {number}\n> quoted").reply(reply, usage="" if is_interrupted else "Tokens: 9 sent.")
        expected.append(" | ".join([f"Prompt {number} | > quoted", *map(str.rstrip, lines)]))
    text = str(history)
    middle = text.index("\n#### Prompt 31")
    forms = [text, "\ufeff" + text.replace("\n", "\r\n"), stripped(text), stripped(text[:middle]) + text[middle:]]
    forms.insert(0, text.replace("\n", "\r"))
    for form in forms:
        home.mine("aider", home.write({"any name": form}) / "any name")
        assert said(home, historical=True) == sorted(expected)


def test_histories_are_found_by_name_or_by_content_though_git_ignores_them(home):
    def history(prompt):
        return str(Aider().start().user(prompt))

    files = {
        ".gitignore": ".aider*",
        f"a/{NAME}": history("Usual"),
        f"a/node_modules/x/{NAME}": history("A dependency's"),
        f"copy/{NAME}": history("Usual"),
        f"cut/{NAME}": str(Aider().user("Headless")),
        f"client/{NAME}": history("Private"),
        "b/renamed.md": history("Renamed"),
        "b/README.md": "# Rocket\n\n#### A heading  \n",
    }
    folder = home.write(files)
    result = home.mine("aider", folder, {"exclude_dir": str(folder / "client")})
    assert (said(home), result["skips"]) == (["Headless", "Renamed", "Usual"], [])
    with fails("input::invalid", "is not an Aider chat history"):
        home.mine("aider", folder / "b/README.md")

    home.environ["AIDER_CHAT_HISTORY_FILE"] = str(home.write({"log": history("Moved")}, "logs") / "log")
    home.close()
    assert home.json("mine", "aider")["result"]["created"] == 1


@pytest.mark.slow
def test_times_are_local_to_the_machine_in_winter_and_in_summer(home):
    zone = Path("/usr/share/zoneinfo/Europe/Berlin")
    if not zone.exists():
        pytest.skip("this machine has no time zones")
    package = Path(__file__).parents[2] / "sources/aider"
    files = {path.name: path.read_text().replace("/etc/localtime", str(zone)) for path in package.glob("*.*")}
    files["memcastle-source.toml"] = files["memcastle-source.toml"].replace('name = "aider"', 'name = "in-berlin"')
    home.add_source(name="in-berlin")
    home.write(files, "../bundled/in-berlin")
    history = Aider().start("2026-01-10 09:00:00").user("Winter").start("2026-07-10 09:00:00").user("Summer")
    home.mine("in-berlin", home.write({NAME: str(history)}, "rocket"))
    headings = sorted(text.splitlines()[0] for text in home.texts())
    assert headings == ["### user · 2026-01-10T08:00:00Z", "### user · 2026-07-10T07:00:00Z"]
