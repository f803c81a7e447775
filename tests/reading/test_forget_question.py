"""What `forget` tells before and after it erases."""

import re
import shlex

from support.transcripts import Claude, mine


def question(home, *arguments):
    """What `forget` shows to a user who then says no."""
    home.environ["NO_COLOR"] = "1"
    return home.terminal("forget", *arguments, typed="n\n")[1]


def test_the_question_names_the_drawer_and_the_command_for_its_whole_thread(home, github):
    talk = Claude().user("why does the valve leak?").assistant("It is worn.").user("mend it").assistant("Done.")
    mine(home, "claude", {"a.jsonl": talk})
    home.mine(home.write({"long.txt": "".join(f"line {number}\n" for number in range(1000))}))
    rocket = github.repository("acme/rocket")
    rocket.comment(rocket.issue("The fins are loose", "Two of them."), "Glue helps.")
    home.mine("github", "acme/rocket")
    castle = home.castle
    entries = [entry for entry in castle.threads.timeline() if entry.drawers > 1]
    assert len(entries) == 3
    for entry in entries:
        shown = question(home, entry.short_id)
        assert f"{entry.short_id}  {entry.subject}" in shown and "Erase 1 drawer" in shown
        _, _, target, *flags = shlex.split(re.search("run `(memcastle forget .*)`", shown)[1])
        assert castle.forgetting.preview(target, document=bool(flags)).drawers == entry.drawers

    note = castle.note("buy glue", wing="notes").drawer
    shown = question(home, note.id)
    assert f"{note.short_id}  buy glue" in shown and "thread" not in shown


def test_a_long_note_that_repeats_one_of_many_erased_files_is_named_once(home):
    texts = {
        f"{number}.txt": f"The gasket of valve {number} was changed on a rainy day in spring." for number in range(30)
    }
    folder = home.write(texts)
    home.mine(folder)
    padding = " ".join(f"word{number}" for number in range(20_000))
    note = home.castle.note(f"{padding} {texts['7.txt']}", wing="notes").drawer
    home.castle.note(f"{padding} gasket", wing="notes")
    (leftover,) = home.castle.forgetting.forget(str(folder)).leftovers
    assert (leftover.reason, leftover.drawer) == ("similar_text", note.id)
