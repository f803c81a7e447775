"""A plugin's archive, its signature and its catalogue."""

import json
import random
import tarfile
from contextlib import closing, suppress

import pytest

from memcastle.authoring import plugins, publish
from memcastle_registry.errors import PackageError
from memcastle_registry.plugins.plugin import Plugin, unpack_plugin
from memcastle_registry.trust import sha256
from support.home import fails
from support.plugins import install_agreed, packaged, plugin_files, publish_plugin
from support.registry import Publisher, archive_of
from support.server import Server


@pytest.fixture
def publisher(home):
    return Publisher(home)


@pytest.fixture
def files(home):
    """What the archive of the usual plugin holds."""
    return dict(unpack_plugin(packaged(home, plugin_files()).read_bytes(), "acme").files)


def with_manifest_edit(files, old, new):
    assert old.encode() in files["manifest.toml"]
    return files | {"manifest.toml": files["manifest.toml"].replace(old.encode(), new.encode(), 1)}


def edit_listing(publisher, edit):
    """Change the first listing of the catalogue, and leave it unsigned."""
    path = publisher.site / "plugins.json"
    catalogue = json.loads(path.read_text())
    edit(catalogue["plugins"][0])
    path.write_text(json.dumps(catalogue))
    (publisher.site / "plugins.json.sig").unlink(missing_ok=True)


def test_the_same_files_give_the_same_archive_and_no_strays(home):
    strays = {".env": "SECRET=1", "integrations/acme-claude/.env": "SECRET=1", "sources/notes/fixtures/a.txt": ""}
    first = packaged(home, plugin_files())
    second = packaged(home, plugin_files() | strays)
    assert first.read_bytes() == second.read_bytes()
    assert first.with_name("acme-1.0.0.sha256sum").read_text() == f"{sha256(first.read_bytes())}  {first.name}\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_may_be_saved_as_windows_does(home, encoding):
    project = plugin_files()
    saved = project | {"plugin.toml": project["plugin.toml"].replace("\n", "\r\n").encode(encoding)}
    assert packaged(home, saved).read_bytes() == packaged(home, project).read_bytes()


def test_a_missing_module_is_named(home):
    project = plugin_files(rest='[[modules]]\nid = "absent"\ntype = "source"\n')
    with fails("plugin::manifest_invalid", "for its source absent"):
        packaged(home, project)


def test_a_link_out_of_a_project_is_not_packaged(home):
    folder = home.write(plugin_files())
    (folder / "integrations/acme-claude/key").symlink_to(home.write({"key": "private"}, "secrets") / "key")
    with fails("plugin::package_invalid", "not a file of the project"):
        plugins.package(folder, None)


def test_an_archive_must_be_just_what_its_manifest_declares(home, files):
    link = {"name": "link", "type": tarfile.SYMTYPE, "linkname": "README.md"}
    without_a_file = {path: data for path, data in files.items() if not path.endswith("greet.sh")}
    rust = 'type = "source"\ncontract = "0.4.0"\nconfig_schema = "a.json"'
    for archive, code, cause in [
        (archive_of(files | {"extra": ""}), "plugin::package_invalid", "does not declare"),
        (archive_of(files | {"sources/notes/source.py": "pass"}), "plugin::package_invalid", "has another"),
        (archive_of(without_a_file), "plugin::package_invalid", "lacks"),
        (archive_of(files | {"sources//x": ""}), "plugin::package_invalid", "not plain"),
        (archive_of(files | {"Manifest.toml": ""}), "plugin::package_invalid", "only in case"),
        (archive_of(files | {"sources": ""}), "plugin::package_invalid", "a file and a folder"),
        (archive_of(files | {"./manifest.toml": ""}), "plugin::package_invalid", "twice"),
        (archive_of(files | {"../x": ""}), "source::archive_path", "outside"),
        (archive_of(files, link), "source::archive_link", "link"),
        (archive_of(files)[:200], "source::truncated", "cut short"),
        (archive_of({"source.py": ""}), "plugin::package_invalid", "not a plugin"),
        (archive_of(with_manifest_edit(files, "format = 1", "format = 2")), "source::incompatible", "format 2"),
        (archive_of(with_manifest_edit(files, "format = 1", 'memcastle = ">=9"')), "source::incompatible", ">=9"),
        (archive_of(with_manifest_edit(files, 'type = "source"', rust)), "source::incompatible", "Rust"),
        (archive_of(with_manifest_edit(files, "format", "formt")), "plugin::manifest_invalid", "manifest.toml:1"),
        (
            archive_of(with_manifest_edit(files, 'type = "source"', 'type = "source"\nversion = "2.0.0"')),
            "plugin::manifest_invalid",
            "declares 2.0.0",
        ),
    ]:
        with fails(code, cause):
            home.castle.plugins.offer(archive)
    assert home.castle.plugins.offer(archive_of(files)).id == "acme"


def test_a_manifest_with_any_line_changed_is_read_or_refused(files):
    chance = random.Random(20)
    lines = files["manifest.toml"].splitlines()
    values = [b"1", b"[]", b"{}", b'""', b'"../x"', b"true", b'["a"]', b'"source"', b'"tickets"']
    accepted = 0
    for _ in range(300):
        changed = list(lines)
        position = chance.randrange(len(lines))
        key = lines[position].partition(b"=")[0]
        changed[position] = chance.choice([b"", chance.choice(lines), key + b"= " + chance.choice(values)])
        with suppress(PackageError):
            plugin = Plugin.of(files | {"manifest.toml": b"\n".join(changed)}, "acme")
            assert all(name == package.name for name, package in plugin.sources.items())
            accepted += 1
    assert 0 < accepted < 150


def test_a_local_archive_is_verified_by_the_signature_beside_it(home, publisher):
    archive = packaged(home, plugin_files())
    stranger = Publisher(home, "stranger")
    home.set(trusted_keys=publisher.key)
    plugins.sign(archive, stranger.key_file)
    assert "do not trust" in home.castle.plugins.offer(str(archive)).warnings[0]

    home.set(trust="required")
    for target in (str(archive), str(archive.parent.parent), archive.read_bytes()):
        with fails("plugin::untrusted"):
            home.castle.plugins.offer(target)
    plugins.sign(archive, publisher.key_file)
    assert install_agreed(home, archive).plugin.signed_by == publisher.key_id

    archive.write_bytes(packaged(home, plugin_files("2.0.0")).read_bytes())
    with fails("plugin::integrity"):
        home.castle.plugins.offer(str(archive))
    archive.with_name("acme-1.0.0.sha256sum").unlink()
    with fails("source::signature_invalid"):
        home.castle.plugins.offer(str(archive))


def test_a_registry_may_have_plugins_sources_or_both(home, publisher):
    only_sources = Publisher(home, "first")
    only_sources.publish(name="first")
    publish_plugin(publisher)
    with closing(Server(publisher.answer)) as server:
        home.castle.registries.add(str(only_sources.site))
        added = home.castle.registries.add(server.url, [publisher.key])
        assert added.signed_by == [publisher.key_id]
        found = home.castle.plugins.search("ACME")
        assert ([(entry.id, entry.version) for entry in found.entries], found.warnings) == ([("acme", "1.0.0")], [])
        assert home.castle.packages.search().warnings == []
        publisher.publish()
        assert home.castle.packages.offer("demo").provenance.signed_by == publisher.key_id

        install_agreed(home, "acme")
        home.castle.registries.remove(server.url)
        assert home.castle.registries.trusted_keys() == {}
        with fails("source::registry_not_found"):
            home.castle.plugins.update("acme")


def test_a_registry_with_only_plugins_is_not_shown_by_an_index_that_it_lacks(home, publisher):
    publish_plugin(publisher)
    with fails("input::invalid", "did not sign .*/plugins.json, whose"):
        home.castle.registries.add(str(publisher.site), [Publisher(home, "other").key])
    place = f"~/{publisher.site.relative_to(home.path)}"
    assert f"Added {place}: " in home.terminal("registry", "add", str(publisher.site), "--key", publisher.key)[1]
    assert f"{place} " in home.terminal("registry", "list")[1]


def test_a_registry_that_is_named_by_its_plugins_json_is_what_that_file_holds(home, publisher):
    publish_plugin(publisher)
    older = Publisher(home, "older")
    older.site = older.site / "plugins.json"
    older.publish()
    registries = home.castle.registries
    registries.add(str(older.site), [older.key])
    registries.add(str(publisher.site / "plugins.json"), [publisher.key])
    assert home.castle.packages.offer("demo").provenance.registry == str(older.site)
    assert home.castle.plugins.offer("acme").signed_by == publisher.key_id
    assert home.castle.packages.search().warnings == home.castle.plugins.search().warnings == []

    # A file of the other kind must not pass for an empty registry, behind which a later one would be asked.
    older.site.write_bytes((publisher.site / "plugins.json").read_bytes())
    with fails("source::index_signature_invalid"):
        home.castle.packages.offer("demo")


def test_a_registry_of_sources_can_be_added_whatever_lies_beside_its_index(home, publisher):
    publisher.publish()
    (publisher.site / "plugins.json").write_text("<html>Not found</html>")
    assert home.castle.registries.add(str(publisher.site), [publisher.key]).signed_by == [publisher.key_id]
    publisher.index.unlink()
    with fails("source::registry_unavailable"):
        home.castle.registries.add(str(publisher.site))


def test_removing_a_registry_spares_the_catalogue_that_another_has_too(home, publisher):
    publish_plugin(publisher)
    catalogue = str(publisher.site / "plugins.json")
    home.castle.registries.add(str(publisher.site), [publisher.key])
    home.castle.registries.add(catalogue, [publisher.key])
    home.castle.registries.remove(str(publisher.site))
    (publisher.site / "plugins.json.sig").unlink()
    with fails("source::index_unsigned"):
        home.castle.plugins.offer("acme")


def test_the_keys_that_only_the_rust_memcastle_acts_on_are_passed_over_with_a_notice(home):
    project = plugin_files(rest='[authentication]\nkind = "oauth"\ncredential = "acme"\n')
    manifest = f'shared_config_schema = "shared.json"\n{project["plugin.toml"]}config_schema = {{ type = "object" }}\n'
    offer = home.castle.plugins.offer(str(packaged(home, project | {"plugin.toml": manifest})))
    assert ["passed over" in warning for warning in offer.warnings] == [True] * 3
    assert offer.consents == home.castle.plugins.offer(str(packaged(home, plugin_files()))).consents


def test_a_catalogue_cannot_be_rolled_back_stripped_or_taken_away(home, publisher):
    publisher.publish()
    publish_plugin(publisher)
    paths = [publisher.site / name for name in ("plugins.json", "plugins.json.sig")]
    old = {path: path.read_bytes() for path in paths}
    publish_plugin(publisher, "1.1.0")
    home.castle.registries.add(str(publisher.site), [publisher.key])

    for path in paths:
        path.write_bytes(old[path])
    with fails("source::index_rollback"):
        home.castle.plugins.offer("acme")
    paths[1].unlink()
    with fails("source::index_unsigned"):
        home.castle.plugins.offer("acme")
    paths[0].unlink()
    with fails("plugin::registry_unavailable"):
        home.castle.plugins.offer("acme")


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda listing: listing["versions"][0].update(sha256="0" * 64), "plugin::integrity"),
        (lambda listing: listing["versions"][0].update(version="2.0.0"), "source::mismatch"),
        (lambda listing: listing["versions"][0]["modules"].pop(), "source::mismatch"),
        (lambda listing: listing.update(repository="acme/other"), "source::mismatch"),
        (lambda listing: listing["versions"][0].update(url="../acme.tar.gz"), "source::location_refused"),
        (lambda listing: listing.pop("versions"), "source::index_invalid"),
    ],
)
def test_an_archive_must_be_the_one_that_is_listed(home, publisher, edit, code):
    publish_plugin(publisher)
    assert home.castle.plugins.offer("acme", registry=str(publisher.site)).version == "1.0.0"
    edit_listing(publisher, edit)
    with fails(code):
        home.castle.plugins.offer("acme", registry=str(publisher.site))


def test_a_listed_version_keeps_its_bytes_and_can_be_withdrawn(home, publisher):
    publish_plugin(publisher)
    with fails("source::version_exists"):
        publish_plugin(publisher, integrations={})
    publish_plugin(publisher, "1.1.0")
    home.castle.registries.add(str(publisher.site), [publisher.key])
    install_agreed(home, "acme")
    publish.update_index(publisher.site, [], key_files=[publisher.key_file], yank=["acme@1.1.0"], kind=plugins.PLUGINS)
    outcome = home.castle.plugins.update("acme")
    assert (outcome.action, outcome.plugin.version, outcome.plugin.yanked) == ("unchanged", "1.1.0", True)

    told = "the plugin acme 1.1.0, which you have, was withdrawn by its publisher"
    assert home.castle.sources.enable("tickets").yanked
    assert home.mine("tickets")["warnings"][0].startswith(f"{told}. `memcastle plugin update acme`")
    assert [finding.summary for finding in home.castle.doctor() if "withdrawn" in finding.summary] == [told]


def test_a_plugin_comes_unsigned_from_the_releases_of_its_repository(home, publisher):
    url = "https://github.com/acme/tools"
    archives = {}

    def release(version):
        archive = packaged(home, plugin_files(version, rest=f'repository = "{url}"'))
        archives[archive.name] = archive.read_bytes()

    def github(request):
        if not request.path.startswith("/repos/acme/tools/releases"):
            return 200, archives[request.path.lstrip("/")]
        assets = [
            {"name": name, "browser_download_url": f"{server.url}/{name}", "digest": f"sha256:{sha256(data)}"}
            for name, data in archives.items()
        ]
        return 200, [{"assets": assets}]

    with closing(Server(github)) as server:
        home.set(github_api_url=server.url)
        with fails("plugin::not_in_registry", "no plugin"):
            home.castle.plugins.offer(url)
        release("1.0.0")
        assert install_agreed(home, f"{url}.git").plugin.installed_from == url
        release("1.1.0")
        assert home.castle.plugins.offer_update("acme").version == "1.1.0"

        listing = {"id": "acme", "description": "Tools", "repository": "acme/tools"}
        site = home.write({"plugins.json": json.dumps({"format": 1, "plugins": [listing]})}, "site")
        assert home.castle.plugins.offer("acme", registry=str(site)).version == "1.1.0"
        home.set(trust="required", trusted_keys=publisher.key)
        with fails("plugin::untrusted"):
            home.castle.plugins.offer(url)
