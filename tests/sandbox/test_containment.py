"""Sources that misbehave are stopped or refused, and the host carries on."""

import os
import time
from pathlib import Path

import pytest

from support.home import Listener, fails, skips

READS_LOCATOR = '[permissions.filesystem]\nread = ["locator"]\n'


@pytest.fixture(autouse=True)
def _host_carries_on(home):
    yield
    home.add_source(name="harmless")
    assert home.mine("harmless")["created"] == 1


def attempts(home, expressions, manifest="", locator=None, **flags):
    """What each expression gives inside `acquire`, or the name of what it raises."""
    home.add_source(
        f"""
        def acquire(self, run):
            import os
            root = run.request.locator
            for expression in {expressions!r}:
                try:
                    outcome = repr(eval(expression))
                except HostError as error:
                    outcome = error.kind
                except Exception as error:
                    outcome = "OSError" if isinstance(error, OSError) else repr(error)
                yield Raw(expression, outcome)
        """,
        manifest,
    )
    home.mine("tested", locator, **flags)
    outcomes = {each["source"]["origin"]["document"]: each["content"] for each in home.drawers()}
    return [outcomes[expression] for expression in expressions]


@pytest.mark.parametrize("method", ["acquire", "normalize", "chunk"])
@pytest.mark.parametrize("body", ["while True: pass", "import time; time.sleep(600)"])
def test_a_source_that_loops_or_sleeps_is_stopped(home, method, body):
    home.add_source(f"def {method}(self, *given):\n    {body}", "[limits]\ntimeout_secs = 1")
    with fails("source::timeout", f"`{method}`") as caught:
        home.mine("tested")
    assert caught.value.job.status == "failed"


def test_the_time_limit_is_for_each_page_not_for_the_run(home):
    home.add_source(
        """
        def acquire(self, run):
            import time
            for number in range(8):
                time.sleep(0.3)
                yield Raw(str(number), "text")
        """,
        "[limits]\ntimeout_secs = 2",
    )
    assert home.mine("tested")["documents"] == 8


def test_garbage_with_cycles_is_collected_before_it_fills_the_memory(home):
    home.add_source(
        """
        def acquire(self, run):
            for number in range(4_000):
                cycle = ["x" * 100_000 + str(number)]
                cycle.append(cycle)
            yield Raw("one", "text")
        """
    )
    assert home.mine("tested")["documents"] == 1


def test_a_source_that_returns_the_same_page_for_ever_is_stopped(home):
    home.add_source("def acquire(self, run):\n    while True: yield Raw('a', 'b')")
    home.set(max_documents=2)
    with fails("source::failed", "the same page"):
        home.mine("tested")


def test_a_source_gets_memory_up_to_its_cap_and_no_more(home):
    grab = "def acquire(self, run):\n    held = [bytearray(1 << 20) for _ in range({})]\n    return []"
    home.add_source(grab.format(100))
    assert home.mine("tested")["documents"] == 0
    home.add_source(grab.format(300), "[limits]\nmemory_mib = 4000")
    with fails("source::failed", "out of memory"):
        home.mine("tested")


def test_a_flood_of_log_lines_is_cut_off_and_stripped_of_escapes(home):
    home.add_source(
        """
        def acquire(self, run):
            import os
            os.write(2, b"raw \\x1b]0;title\\x07output")
            for number in range(5000):
                log.warning(f"\\x1b[2Jline {number}")
                print("more")
            return []
        """
    )
    listener = Listener()
    result = home.mine("tested", observer=listener)
    assert {"raw output", "line 0", "more"} <= set(listener.lines)
    assert len(listener.lines) < 1000
    assert len(result["warnings"]) <= 20


def test_a_granted_folder_can_be_read_but_not_written(home):
    root = home.write({"a.txt": "inside"})
    reads = ["open(root + '/a.txt').read()", "files.read_text(root + '/a.txt')"]
    writes = ["open(root + '/b', 'w')", "open(root + '/a.txt', 'a').write('x')", "os.remove(root + '/a.txt')"]
    writes += ["os.mkdir(root + '/d')", "os.rename(root + '/a.txt', root + '/c')"]
    assert attempts(home, reads + writes, READS_LOCATOR, root) == ["'inside'"] * 2 + ["OSError"] * 5
    assert [(path.name, path.read_text()) for path in root.iterdir()] == [("a.txt", "inside")]


def test_no_link_and_no_dots_lead_out_of_a_grant(home):
    root = home.write({"a.txt": "inside"})
    outside = home.write({"b.txt": "outside"}, "project-other")
    (root / "near").symlink_to("a.txt")
    (root / "far").symlink_to(outside / "b.txt")
    (root / "folder").symlink_to("../project-other")
    ways = ["/far", "/folder/b.txt", "/../project-other/b.txt", "-other/b.txt"]
    native = [f"files.read_text(root + '{way}')" for way in ways]
    native += ["next(files.walk(root + '/folder'))", "files.sha256(root + '/far')", "files.members(root + '/far')"]
    wasi = [f"open(root + '{way}').read()" for way in ways]
    outcomes = attempts(home, ["files.read_text(root + '/near')", *native, *wasi], READS_LOCATOR, root)
    assert outcomes == ["'inside'"] + ["denied"] * 7 + ["OSError"] * 4


def test_a_grant_of_one_file_does_not_open_its_folder(home):
    root = home.write({"a.txt": "mine", "b.txt": "not mine"})
    tries = ["files.read_text(root)", "files.read_text(root[:-5] + 'b.txt')", "open(root[:-5] + 'b.txt')"]
    assert attempts(home, tries, READS_LOCATOR, root / "a.txt") == ["'mine'", "denied", "OSError"]


def test_a_grant_of_the_home_folder_leaves_out_keys_and_the_palace(home):
    home.write({"a.txt": "fine", ".ssh/config": "secret"}, ".")
    hidden = ["/.ssh/config", "/.local/share/memcastle/default/palace.db"]
    tries = [f"{how}(root + '{path}')" for how in ("files.sha256", "open") for path in hidden]
    tries += ["files.read_text(root + '/a.txt')", "[e.kind for e in files.walk(root) if 'ssh' in e.path]"]
    outcomes = attempts(home, tries, READS_LOCATOR, home.path)
    assert outcomes == ["denied", "denied", "OSError", "OSError", "'fine'", "['protected']"]
    with fails("source::permission_denied"):
        home.mine(home.path / ".ssh")


def test_without_permissions_every_import_refuses(home):
    root = home.write({"a.txt": "text"})
    tries = ["files.read_text(root + '/a.txt')", "http.get('https://example.invalid/')", "process.run('echo')"]
    tries += ["os.listdir('/')", "dict(os.environ).get('HOME')"]
    assert attempts(home, tries, "", root) == ["denied", "denied", "denied", "OSError", "None"]


def test_only_listed_variables_are_visible_and_none_that_holds_a_secret(home):
    home.environ |= {"COLOUR": "red", "SHAPE": "round", "DATABASE": "postgres://me:hunter22@db/x"}
    tries = [f"os.environ.get('{name}')" for name in ("COLOUR", "SHAPE", "DATABASE")]
    assert attempts(home, tries, '[permissions]\nenv = ["COLOUR", "DATABASE"]') == ["'red'", "None", "None"]


def test_a_listed_program_runs_without_a_shell_or_the_users_secrets(home):
    home.environ["GH_TOKEN"] = "secret-value"
    tries = ["process.run('echo', '$HOME; ls').stdout", "len(process.run('cat', stdin='x' * 300000).stdout)"]
    tries += ["'GH_TOKEN' in process.run('env').stdout", "process.run('ls')", "process.run('/bin/echo')"]
    tries += ["process.run('yes')", "process.run('absent')"]
    outcomes = attempts(home, tries, '[permissions]\nprocess = ["echo", "cat", "env", "yes", "absent"]')
    assert outcomes == ["'$HOME; ls\\n'", "300000", "False", "denied", "denied", "too-large", "not-found"]


def test_a_program_that_hangs_is_killed_with_its_source(home):
    pid_file = home.path / "pid"
    home.add_source(
        f"def acquire(self, run):\n    process.run('sh', '-c', 'echo $$ > {pid_file}; exec sleep 600')",
        '[permissions]\nprocess = ["sh"]\n[limits]\ntimeout_secs = 2',
    )
    with fails("source::timeout"):
        home.mine("tested")
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)


def test_a_source_that_can_send_data_needs_consent_for_each_folder(home):
    first, second = home.write({"sub/a": ""}), home.write({}, "other")
    home.add_source(manifest='[permissions]\nprocess = ["echo"]\n' + READS_LOCATOR)
    with fails("source::consent_required"):
        home.mine("tested", first)
    assert home.mine("tested", first, observer=Listener(answer=True))["documents"] == 1
    assert home.mine("tested", first / "sub")["unchanged"] == 1
    with fails("source::consent_required"):
        home.mine("tested", second)


@pytest.mark.parametrize(
    "reach", ["files.read_text(raw.id)", "open(raw.id).read()", "str(filed.lookup([raw.id]))", "str(http.endpoint())"]
)
def test_normalize_can_do_no_io(home, reach):
    root = home.write({"a.txt": "text"})
    home.add_source(
        f"""
        def acquire(self, run):
            return folders.sync(run, run.request.locator)
        def normalize(self, raw):
            return Document({reach})
        """,
        READS_LOCATOR + '[permissions.http]\nbase_url = "https://example.invalid"',
    )
    result = home.mine("tested", root, yes=True)
    assert skips(result) == {"normalize failed": 1}
    assert home.texts() == []


def test_a_crash_in_normalize_costs_only_its_document(home):
    home.add_source(
        """
        def acquire(self, run):
            return [Raw(word, word) for word in ("a", "b", "crash", "c", "raise")]
        def normalize(self, raw):
            import os
            if raw.id == "crash":
                os.abort()
            return Document(raw.body + {"raise": None}.get(raw.id, "!"))
        """
    )
    result = home.mine("tested")
    assert home.texts() == ["a!", "b!", "c!"]
    assert skips(result) == {"normalize failed": 2}
    assert "source.py:" in result["skips"][0]["examples"][1]["detail"]


def test_an_exception_names_the_authors_line_and_keeps_what_came_before(home):
    home.add_source("def acquire(self, run):\n    yield Raw('a', 'kept')\n    1 / 0")
    with fails("source::failed", r"ZeroDivisionError.*\n  at source.py:\d+ in acquire: 1 / 0"):
        home.mine("tested")
    assert home.texts() == ["kept"]


def test_filed_shows_only_the_sources_own_records_within_its_grants(home):
    root, other = home.write({"a.txt": "one"}), home.write({"b.txt": "two"}, "other")
    home.mine(root)
    home.add_source(
        """
        def acquire(self, run):
            log.warning(repr([each.id.rpartition("/")[2] for each in filed.scan()]))
            yield Removed(run.request.locator + "/../project/a.txt")
            yield Removed(run.request.locator.replace("other", "project/a.txt"))
            for entry in files.walk(run.request.locator):
                yield Raw(entry.path, "text")
        """,
        READS_LOCATOR,
    )
    assert home.mine("tested", root)["warnings"] == ["[]"]
    result = home.mine("tested", other)
    assert (result["warnings"], result["removed"]) == (["[]"], 0)
    assert home.mine("tested", root)["warnings"] == ["['a.txt']"]


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs /proc to find the child")
def test_the_child_does_not_outlive_a_killed_parent(home):
    home.add_source("def acquire(self, run):\n    log.warning('looping')\n    while True: pass")
    with home.start("mine", "tested") as parent:
        while b"looping" not in parent.stderr.readline():
            assert parent.poll() is None
        (child,) = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
        parent.kill()

    def is_running():
        try:
            return Path(f"/proc/{child}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    for _ in range(600):
        if not is_running():
            break
        time.sleep(0.05)
    assert not is_running()
