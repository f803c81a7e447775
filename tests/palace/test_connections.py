import psutil


def test_a_burst_of_readers_leaves_few_connections_open(home):
    (castle := home.castle).note("The valve sticks.")
    exports = [castle.export() for _ in range(10)]
    assert all(next(each)["type"] == "header" and next(each)["type"] == "drawer" for each in exports)

    def logs():
        return sum(each.path == f"{home.palace}/palace.db-wal" for each in psutil.Process().open_files())

    assert logs() == 10
    assert all([*each][-1]["type"] == "end" for each in exports)
    assert logs() == 2
