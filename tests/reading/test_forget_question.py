"""What `forget` tells before and after it erases."""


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
