import json
import os
import re

import pytest

from memcastle import InvalidInput
from memcastle.authoring import publish
from memcastle_registry.consent import consent_digest
from memcastle_registry.manifest import parse_manifest
from memcastle_registry.trust import sha256
from support.home import Listener, fails, source_files
from support.registry import Publisher, agree

READS = '[permissions.filesystem]\nread = ["locator"]\n'
CALLS = '[permissions.http]\nbase_url = "https://api.example.invalid"\nauth = "bearer"\n'


@pytest.fixture
def packages(home, publisher):
    publisher.publish("1.0.0", READS)
    home.castle.registries.add(str(publisher.site), [publisher.key])
    return home.castle.packages


@pytest.mark.parametrize("served", [False, True], ids=["folder", "server"])
def test_from_a_key_to_a_mined_and_updated_source(home, publisher, serve, served):
    def run(*words):
        status, out, said = home.run(*words)
        assert status == 0, said
        return out

    def release(version):
        home.write(source_files("my-source", version, READS), "my-source")
        run("source", "package", "./my-source")
        archives = (home.path / "my-source/dist").glob("*.tar.gz")
        run("source", "index", *archives, "--output", publisher.index, "--sign", "publisher.key")

    key_id, key = re.findall(r"(?:id|key): (\S+)", run("source", "keygen", "publisher.key"))[-2:]
    release("1.0.0")
    run("registry", "add", serve(publisher.answer).url if served else "./publisher/site", "--key", key)
    assert [each["name"] for each in home.json("source", "search", "MY-")["entries"]] == ["my-source"]
    digest = home.error("source", "install", "my-source", "--enable")["help"].split()[-1]
    assert home.json("source", "install", "my-source", "--enable", "--consent", digest)["source"]["signed_by"] == key_id
    assert home.json("mine", "my-source", home.write({}))["result"]["created"] == 1
    release("1.1.0")
    assert home.json("source", "update", "--check")[0]["status"] == "available"
    assert [(each["to"], each["status"]) for each in home.json("source", "update")] == [("1.1.0", "updated")]
    assert f"Signed by the key {key_id}" in home.terminal("source", "show", "my-source")[1]
    assert home.json("source", "remove", "my-source", "--yes") == {"removed": "my-source"}
    assert home.texts() == ["some text"]


def test_the_consent_digest_is_upstreams_and_covers_every_permission():
    def digest(manifest):
        return consent_digest(parse_manifest(source_files(manifest=manifest)["memcastle-source.toml"].encode()))

    assert digest(READS) == "07fdd8ff9e9a5549219a2e1c0e2624b60d309c3d8a3b775845701a3f1c18b501"
    variants = [
        READS,
        READS + '[locator]\ndefault = ["~/a"]',
        CALLS,
        CALLS.replace("api.", "www."),
        CALLS.replace("bearer", "basic"),
    ]
    variants += [CALLS + 'hosts = ["a.example"]', CALLS + 'methods = ["POST"]']
    assert len(set(map(digest, variants))) == len(variants)


def test_a_terminal_is_asked_in_plain_words(home, publisher):
    folder = publisher.project("1.0.0", READS + CALLS)
    status, shown = home.terminal("source", "install", folder, typed="n\n")
    for words in ("Read the folder", "requests to https://api.example.invalid", "could send what it", "Not signed"):
        assert words in shown
    assert (status, home.files()) == (1, {})
    assert home.terminal("source", "install", folder, typed="y\n")[0] == 0
    assert home.castle.sources.show("demo").state == "installed"


def test_consent_is_needed_unless_nothing_is_asked_and_must_be_for_these_permissions(home, packages, publisher):
    for consent in (None, "0" * 64):
        with fails("source::consent_required"):
            packages.install("demo", consent=consent)
    assert packages.install(str(publisher.project(name="harmless"))).source.origin == "package"


def test_an_update_never_widens_permissions_unasked(home, packages, publisher):
    packages.install("demo", consent=agree, enable=True)
    publisher.publish("2.0.0", READS + CALLS)
    status, out, _ = home.run("source", "update")
    (update,) = json.loads(out)
    assert (status, update["status"], update["dropped"]) == (1, "needs_consent", [])
    assert update["added"][0] == "Send GET requests to https://api.example.invalid"
    assert home.castle.sources.show("demo").version == "1.0.0"
    home.json("source", "update", "demo", "--consent", update["digest"])
    info = home.castle.sources.show("demo")
    assert (info.version, info.state) == ("2.0.0", "enabled")
    assert len(list((home.path / ".local/share/memcastle/sources/demo").glob("*/source.py"))) == 1


def test_an_update_does_not_fail_when_the_only_version_is_withdrawn(packages, publisher):
    packages.install("demo", consent=agree)
    publisher.renew(yank=["demo@1.0.0"])
    (update,) = packages.update()
    assert (update.status, update.error) == ("withdrawn", None)


def test_the_highest_version_that_fits_and_is_not_yanked_is_chosen(home, packages, publisher):
    for version in ("1.9.0", "1.10.0", "1.11.0", "2.0.0-beta.1"):
        publisher.publish(version)
    publisher.publish("3.0.0", 'memcastle = ">=99"')
    publisher.renew(yank=["demo@1.11.0"])
    assert packages.install("demo").source.version == "1.10.0"
    assert packages.install("demo@1.11.0").source.version == "1.11.0"
    listener = Listener()
    assert packages.update(observer=listener)[0].status == "withdrawn"
    assert "withdrawn" in listener.lines[0]
    for target, code in [
        ("demo@3.0.0", "incompatible"),
        ("demo@7.0.0", "not_in_registry"),
        ("absent", "not_in_registry"),
    ]:
        with fails(f"source::{code}"):
            packages.install(target)


@pytest.mark.parametrize("host", ["0.2.0rc1", "0.2.0.dev3", "0.2", "0.2.0+local", "0.2.0.post1", "0.2.0.1"])
def test_any_python_version_of_the_host_counts_as_its_three_release_numbers(home, publisher, monkeypatch, host):
    monkeypatch.setattr("memcastle.catalog.catalog.__version__", host)
    assert home.castle.sources.show("directory").state == "enabled"
    fitting = publisher.project("1.0.0", 'memcastle = "=0.2.0"')
    assert home.castle.packages.install(str(fitting)).source.state == "installed"
    too_new = publisher.project("2.0.0", 'memcastle = ">0.2.0"')
    with pytest.raises(InvalidInput, match=r"it needs memcastle >0\.2\.0, and this is 0\.2\.0$"):
        home.castle.packages.install(str(too_new))


@pytest.mark.parametrize("requirement", ["^0.1", "~0.1.0", "=0.1.0", ">=0.1, <0.2", "0.1.*"])
def test_a_package_that_was_written_for_an_earlier_release_still_installs(home, publisher, requirement):
    folder = publisher.project("1.0.0", f'memcastle = "{requirement}"')
    assert home.castle.packages.install(str(folder)).source.state == "installed"


def test_the_first_registry_wins_and_is_not_passed_over_when_it_is_down(home, packages, publisher):
    (second := Publisher(home, "second")).publish("9.0.0")
    home.castle.registries.add(str(second.site))
    assert home.castle.packages.install("demo", consent=agree).source.version == "1.0.0"
    publisher.index.unlink()
    with fails("source::registry_unavailable"):
        home.castle.packages.install("demo", consent=agree)
    assert len(home.castle.packages.search("demo").warnings) == 1


def test_versions_may_come_from_github_releases(home, publisher, serve):
    archive = publisher.publish()
    files = serve(publisher.answer)

    def release(version, **more):
        asset = {"name": f"demo-{version}.tar.gz", "browser_download_url": f"{files.url}/{archive.name}"}
        return {"assets": [asset | {"digest": more.pop("digest", f"sha256:{sha256(archive.read_bytes())}")}], **more}

    releases = [
        release("4.0.0", draft=True),
        release("3.0.0", prerelease=True),
        release("2.0.0", digest=None),
        release("1.0.0"),
    ]
    api = serve(lambda request: (200, releases))
    publisher.index.write_text(
        json.dumps({"format": 1, "sources": [{"name": "demo", "description": "Demo", "repository": "a/b"}]})
    )
    home.set(github_api_url=api.url)
    home.environ["GH_TOKEN"] = "for-the-api"
    info = home.castle.packages.install("demo", registry=f"file://{publisher.site}").source
    assert (info.version, info.signed_by) == ("1.0.0", None)
    assert [each.requests[0].headers.get("authorization") for each in (api, files)] == ["Bearer for-the-api", None]


@pytest.mark.parametrize("damage", ["source.py", "memcastle-source.toml", "missing"])
def test_a_source_that_was_altered_is_unavailable_until_installed_again(home, packages, damage):
    packages.install("demo", consent=agree, enable=True)
    folder = next((home.path / ".local/share/memcastle/sources/demo").glob("1.0.0-*"))
    if damage == "missing":
        (folder / "source.py").unlink()
    else:
        (folder / damage).write_text((folder / damage).read_text() + "\n# changed")
    info = home.castle.sources.show("demo")
    assert (info.state, info.unavailable_reason[:8]) == ("unavailable", "its file")
    with fails("source::integrity"):
        home.mine("demo")
    packages.install("demo")
    assert home.mine("demo")["created"] == 1


def test_a_bundled_name_is_included_and_no_package_may_take_it(home, publisher):
    assert "included" in home.terminal("source", "install", "github")[1]
    for name in ("github", "directory"):
        with fails("source::bundled"):
            home.castle.packages.install(str(publisher.project(name=name)), consent=agree)
    with fails("source::bundled"):
        home.castle.packages.remove("github")


def test_another_publisher_inherits_neither_consent_nor_credentials(home, publisher):
    publisher.publish("1.0.0", CALLS)
    (thief := Publisher(home, "thief")).publish("1.0.1", CALLS)
    home.set(trusted_keys=f"{publisher.key},{thief.key}")
    castle = home.castle
    castle.packages.install("demo", registry=str(publisher.site), consent=agree)
    castle.auth.with_token("demo", "the-first-token")
    castle.packages.install("demo", registry=str(publisher.site))
    assert castle.auth.status("demo")[0].signed_in
    with fails("source::consent_required", "do not carry over"):
        castle.packages.install("demo", registry=str(thief.site))
    castle.packages.install("demo", registry=str(thief.site), consent=agree)
    assert not castle.auth.status("demo")[0].signed_in
    assert home.files(".local/share/memcastle/credentials") == {}


def test_show_tells_what_the_last_run_touched_and_was_refused(home, publisher, serve):
    server, root = serve(lambda request: (200, "")), home.write({"a.txt": "text"})
    methods = """
        def acquire(self, run):
            files.read_text(run.request.locator + "/a.txt")
            http.get("/")
            process.run("ls")
    """
    home.environ["MEMCASTLE_ENDPOINTS_DEMO"] = server.url
    home.castle.packages.install(str(publisher.project("1.0.0", READS + CALLS, methods)), consent=agree, enable=True)
    with fails("source::permission_denied"):
        home.mine("demo", root, yes=True)
    run = home.castle.sources.show("demo").last_run
    assert (run["folders"], run["origins"], run["refused"]) == (
        {str(root): 1},
        {server.url: 1},
        ["running ls is not allowed"],
    )


def test_a_package_is_the_same_bytes_every_time_and_holds_only_the_source(home, publisher):
    extras = {
        "README.md": "",
        "vendor/lib/__init__.py": "X = 'vendored'",
        "tests/test_a.py": "",
        ".env": "",
        "notes.txt": "",
    }
    folder = home.write(
        extras, publisher.project(methods="def acquire(self, run):\n    import lib\n    yield Raw('a', lib.X)")
    )
    first = publish.package(folder, None, build=True)
    os.utime(folder / "source.py", (1, 1))
    assert publish.package(folder, None, build=True) == first
    assert first.files == ["README.md", "memcastle-source.toml", "source.py", "vendor/lib/__init__.py"]
    home.castle.packages.install(first.archive, enable=True)
    home.mine("demo")
    assert home.texts() == ["vendored"]


def test_installing_a_folder_runs_no_build_and_follows_no_link_out(home, publisher):
    folder = publisher.project(manifest='[build]\ncommand = ["touch", "ran"]\noutput = "out.wasm"')
    with fails("source::build_failed"):
        home.castle.packages.install(str(folder))
    assert not (folder / "ran").exists()
    (publisher.project() / "stolen.py").symlink_to(home.write({"settings.py": "SECRET = 1"}) / "settings.py")
    with fails("source::package_invalid", "not a file of the project"):
        home.castle.packages.install(str(folder))


def test_a_publisher_is_kept_from_mistakes(home, publisher):
    publisher.publish()
    with fails("source::signing_failed", "never overwritten"):
        publish.keygen(publisher.key_file)
    with fails("source::version_exists"):
        publisher.publish(methods="changed = True")
    with fails("source::signing_failed", "is signed"):
        publisher.publish("1.1.0", signed=False)
    assert publisher.key_file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_registry_commands_keep_the_configs_comments_line_ends_mode_and_link(home, publisher, line_end):
    publisher.publish()
    text = "# mine\n[mining]\nchunk_chars = 900 # small\n\n# about endpoints\n[endpoints]\n".replace("\n", line_end)
    real = home.write({"config.toml": text}, "dotfiles") / "config.toml"
    real.chmod(0o640)
    (home.write({}, ".config/memcastle") / "config.toml").symlink_to(real)
    for _ in range(2):
        home.castle.registries.add(str(publisher.site), [f"{publisher.key_file}.pub"])
    assert [each.signed_by for each in home.castle.registries.list()] == [[publisher.key_id]]
    home.castle.registries.remove(str(publisher.site))
    assert (home.castle.registries.list(), home.castle.registries.trusted_keys()) == ([], {})
    assert (
        real.read_bytes().decode().replace(f"registries = []{line_end}", "").replace(f"trusted_keys = []{line_end}", "")
        == text
    )
    assert b"# about endpoints" + line_end.encode() + b"[endpoints]" in real.read_bytes()
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_variable_does_not_move_a_networked_sources_default_place_unasked(home, publisher):
    home.write({"a.txt": ""}, ".demo")
    folder = publisher.project("1.0.0", READS + CALLS + '[locator]\ndefault = ["${DEMO_HOME:-~/.demo}"]')
    home.castle.packages.install(str(folder), consent=agree, enable=True)
    assert home.mine("demo")["created"] == 1
    home.environ["DEMO_HOME"] = str(home.write({}))
    with fails("source::consent_required"):
        home.mine("demo")


def test_a_removed_registry_ships_no_updates_and_its_key_is_shown_as_dropped(home, packages, publisher):
    packages.install("demo", consent=agree)
    publisher.publish("1.1.0", READS)
    home.castle.registries.remove(str(publisher.site))
    assert home.castle.packages.update()[0].status == "failed"
    assert not home.castle.sources.show("demo").signer_trusted
    home.castle.registries.add(str(publisher.site), [publisher.key])
    assert home.castle.packages.update()[0].status == "updated"


def test_a_key_that_did_not_sign_the_index_is_not_added(home, publisher):
    publisher.publish()
    for key in (publisher.key_file.read_text(), Publisher(home, "other").key):
        with fails("input::invalid"):
            home.castle.registries.add(str(publisher.site), [key])
    assert home.castle.registries.trusted_keys() == {}


@pytest.mark.parametrize("way_out", ["install", "remove"])
def test_a_damaged_record_costs_only_its_own_source(home, packages, way_out):
    packages.install("demo", consent=agree)
    (home.path / ".local/share/memcastle/sources/demo/state.json").write_text("{")
    assert {each.name: each.state for each in home.castle.sources.list()}["demo"] == "unavailable"
    packages.remove("demo") if way_out == "remove" else packages.install("demo", consent=agree)
    assert "unavailable" not in [each.state for each in home.castle.sources.list()]
