import psutil


def test_a_burst_of_readers_leaves_few_connections_open(home):
    (castle := home.castle).note("The valve sticks.")
    exports = [castle._context.palace.transfer.dump(historical=False) for _ in range(10)]
    assert all(next(export).content == "The valve sticks." for export in exports)

    def logs():
        return sum(each.path == f"{home.palace}/palace.db-wal" for each in psutil.Process().open_files())

    assert logs() == 10
    assert all(list(export) for export in exports)
    assert logs() == 2
