import textwrap

import pytest

from support.home import fails, skips
from support.prose import paragraphs

WORD = "zqxjkvbw"


def is_erased(home):
    """Read while connections are open, so that the log has not been removed by a last close."""
    return WORD[:6].encode() not in home.palace_bytes()


@pytest.fixture
def root(home):
    """A file with two versions, both holding the word, among others."""
    others = {f"{number}.txt": paragraphs(number, 30) for number in range(20)}
    home.mine(home.write(others | {"sub/diary.txt": f"{WORD} first"}))
    home.mine(folder := home.write({"sub/diary.txt": f"{WORD} second"}))
    assert not is_erased(home)
    return folder


@pytest.mark.parametrize("by", ["drawer", "name", "path", "folder", "source id", "source name"])
def test_forgotten_text_is_in_no_byte_of_the_palace_even_after_a_full_run(home, root, by):
    target = {
        "drawer": home.castle.search(WORD)[0].drawer.id,
        "name": "project/files/sub/diary.txt",
        "path": str(root / "sub/diary.txt"),
        "folder": "~/project/sub/",
        "source id": home.castle.sources.mined()[0].id,
        "source name": "directory",
    }[by]
    forgotten = home.castle.forgetting.forget(target)
    assert forgotten.documents == (21 if by.startswith("source") else 1)
    assert is_erased(home)
    home.write({"sub/diary.txt": f"{WORD} third"})
    assert skips(home.mine(root, full=True)) == {"forgotten": forgotten.documents}
    assert is_erased(home)

    (tombstone,) = home.castle.forgetting.tombstones()
    assert home.castle.forgetting.undo(tombstone.target) == forgotten.documents
    home.mine(root)
    assert [hit.drawer.content for hit in home.castle.search(WORD, include_historical=True)] == [f"{WORD} third"]


def test_one_drawer_of_a_long_file_stays_forgotten_however_the_file_is_cut_later(home):
    text = paragraphs(1, 60) + f"the {WORD} line\n" + paragraphs(2, 60)
    root = home.write({"long.txt": text})
    filed = home.mine(root)["created"]
    drawer = home.castle.search(WORD)[0].drawer
    assert home.castle.forgetting.forget(drawer.id).drawers == 1
    assert len(home.texts()) == filed - 1
    home.set(chunk_chars=900)
    home.mine(home.write({"long.txt": text.replace("the zq", "a new line\nthe zq")}), full=True)
    assert is_erased(home)
    assert home.castle.search('"a new line"')
    home.castle.forgetting.undo(drawer.id)
    home.mine(root)
    assert home.castle.search(WORD)


def test_a_note_is_forgotten_with_all_its_versions(home):
    castle = home.castle
    castle.note("stays")
    first = castle.note(f"{WORD} one").drawer
    castle.drawers.supersede(first.id, f"{WORD} two")
    assert castle.forgetting.forget(first.id).drawers == 2
    assert is_erased(home)
    assert home.texts(historical=True) == ["stays"]


def test_a_url_covers_its_thread_and_its_title(home, github):
    repository = github.repository()
    repository.comment(repository.issue(f"About {WORD}", "body"), f"{WORD} again")
    repository.issue("Stays", number=10)
    home.mine("github", "acme/rocket")
    assert home.castle.forgetting.forget("https://github.com/acme/rocket/issues/1").documents == 2
    home.mine("github", "acme/rocket", full=True)
    assert is_erased(home)
    assert home.castle.search("stays")
    home.castle.forgetting.undo("https://github.com/acme/rocket/issues/1")
    assert home.mine("github", "acme/rocket")["created"] == 2


def test_a_target_that_matches_nothing_is_an_error(home, root):
    for target in (str(root / "su"), "nonsense", "123e4567-e89b-12d3-a456-426614174000"):
        with fails("forget::not_found"):
            home.castle.forgetting.forget(target)


def test_forgotten_words_stay_out_when_wrapped_anew_and_common_lines_stay_in(home):
    def chapters(width, ending=""):
        bodies = [paragraphs(1, 25), f"{paragraphs(2, 9)} {WORD} {paragraphs(3, 9)}"]
        wrapped = [textwrap.fill(body, width, break_long_words=False) for body in bodies]
        return {"book.md": f"# One\n{wrapped[0]}\n# Two\nimport os\n{wrapped[1]}\n{ending}"}

    home.mine(home.write(chapters(72)))
    assert home.castle.forgetting.forget(home.castle.search(WORD)[0].drawer.id).documents == 0
    home.mine(home.write(chapters(50, "# Three\nimport os\n")))
    assert is_erased(home)
    assert home.drawers()[-1]["content"].endswith("# Three\nimport os\n")


@pytest.mark.parametrize("target", ["acme", "Acme/Rocket"])
def test_a_locator_covers_what_an_overlapping_identity_filed_first(home, github, target):
    repository = github.repository("acme/Rocket")
    for locator in ("acme/rocket", "acme"):
        repository.issue("Title", WORD)
        home.mine("github", locator)
    home.castle.forgetting.forget(target)
    assert is_erased(home)


def test_a_copy_that_a_rename_left_in_history_is_pointed_out(home):
    root = home.write({"a.txt": WORD})
    home.mine(root)
    (root / "a.txt").rename(root / "b.txt")
    home.mine(root)
    (copy,) = home.castle.forgetting.forget(str(root / "b.txt")).copies
    home.castle.forgetting.forget(copy)
    assert is_erased(home)
