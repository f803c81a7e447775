"""What a registry, or whoever sits between it and the user, can and cannot get installed."""

import base64
import gzip
import tarfile
from datetime import UTC, datetime, timedelta

import pytest
from wasmtime import wat2wasm

from memcastle.authoring import publish
from memcastle_registry import trust
from memcastle_registry.errors import PackageError
from memcastle_registry.locations import archive_location
from support.home import fails, source_files
from support.registry import Publisher, agree, archive_of


@pytest.fixture(params=["folder", "server"])
def site(request, publisher, serve):
    return str(publisher.site) if request.param == "folder" else serve(publisher.answer).url


def install(home, site, target="demo"):
    return home.castle.packages.install(target, registry=site, consent=agree, enable=True).source


@pytest.mark.parametrize(
    ("mode", "signature", "outcome"),
    [
        ("optional", "none", "unsigned"),
        ("optional", "valid", "signed"),
        ("optional", "invalid", "source::signature_invalid"),
        ("optional", "unlisted", "unsigned"),
        ("required", "none", "source::untrusted"),
        ("required", "valid", "signed"),
        ("required", "invalid", "source::signature_invalid"),
        ("required", "unlisted", "source::untrusted"),
    ],
)
def test_the_trust_table(home, publisher, site, mode, signature, outcome):
    publisher.publish(signed=signature != "none")
    if signature == "invalid":
        publisher.edit_release(signature={"key": publisher.key_id, "value": base64.b64encode(b"x" * 64).decode()})
    home.set(trust=mode, trusted_keys=Publisher(home, "other").key if signature == "unlisted" else publisher.key)
    if "::" in outcome:
        with fails(outcome):
            install(home, site)
        assert "demo" not in home.castle.sources.names()
    else:
        assert install(home, site).signed_by == (publisher.key_id if outcome == "signed" else None)


def test_required_trust_needs_a_key_and_covers_local_packages_too(home, publisher):
    home.set(trust="required")
    with fails("config::invalid", "at least one key"):
        home.castle.status()
    home.set(trusted_keys=publisher.key)
    with fails("source::untrusted"):
        install(home, None, str(publisher.project()))


NEXT = source_files(version="2.0.0")
MANIFEST_ONLY = {"memcastle-source.toml": NEXT["memcastle-source.toml"]}
OTHER_TYPES = """(component
    (core module $m (func (export "f"))) (core instance $i (instantiate $m))
    (func $f (canon lift (core func $i "f")))
    (instance $miner (export "identify" (func $f)))
    (export "memcastle:mining/miner@1.0.0" (instance $miner)))"""


def header_of_a_bomb():
    (member := tarfile.TarInfo("padding")).size = 300 << 20
    return gzip.compress(member.tobuf() + bytes(1 << 20))


@pytest.mark.parametrize(
    ("code", "archive"),
    [
        ("mismatch", lambda: archive_of(source_files("other", "2.0.0"))),
        ("mismatch", lambda: archive_of(source_files(version="0.9.0"))),
        ("archive_link", lambda: archive_of(NEXT, {"name": "a", "type": tarfile.SYMTYPE, "linkname": "/"})),
        ("archive_link", lambda: archive_of(NEXT, {"name": "a", "type": tarfile.LNKTYPE, "linkname": "source.py"})),
        ("archive_path", lambda: archive_of(NEXT | {"../outside.py": ""})),
        ("archive_path", lambda: archive_of(NEXT | {"/outside.py": ""})),
        ("archive_too_large", header_of_a_bomb),
        ("archive_too_large", lambda: archive_of(NEXT) + gzip.compress(bytes(1 << 20)) * 300),
        ("truncated", lambda: archive_of(NEXT)[:-30]),
        ("package_invalid", lambda: b"<html>"),
        ("package_invalid", lambda: archive_of(MANIFEST_ONLY)),
        ("package_invalid", lambda: archive_of(NEXT | {"source.py": "import absent"})),
        ("not_a_component", lambda: archive_of(MANIFEST_ONLY | {"source.wasm": bytes(wat2wasm("(module)"))})),
        ("incompatible", lambda: archive_of(MANIFEST_ONLY | {"source.wasm": bytes(wat2wasm("(component)"))})),
        ("incompatible", lambda: archive_of(MANIFEST_ONLY | {"source.wasm": bytes(wat2wasm(OTHER_TYPES))})),
        ("incompatible", lambda: archive_of({k: v.replace('"1.1"', '"0.4"') for k, v in NEXT.items()})),
    ],
)
def test_a_bad_archive_has_its_own_code_and_leaves_the_old_version_working(home, publisher, serve, code, archive):
    publisher.publish()
    install(home, site := serve(publisher.answer).url)
    publisher.publish("2.0.0")
    publisher.swap_archive(archive())
    before = home.files()
    with fails(f"source::{code}"):
        install(home, site)
    assert home.castle.packages.update()[0].status == "failed"
    assert home.files() == before
    assert home.mine("demo")["created"] == 1


def test_a_wrong_digest_a_short_download_and_a_huge_index_are_refused(home, publisher, site):
    archive = publisher.publish()
    whole = archive.read_bytes()
    for data, code in [(whole[::-1], "source::integrity"), (whole[:100], "source::truncated")]:
        archive.write_bytes(data)
        with fails(code):
            install(home, site)
    publisher.index.write_bytes(b" " * (5 << 20))
    with fails("source::index_too_large"):
        install(home, site)
    assert home.files() == {}


def test_a_connection_that_drops_midway_is_a_truncated_download(home, publisher, serve):
    publisher.publish()

    def answer(request):
        status, body = publisher.answer(request)
        cut = {"Content-Length": len(body), "Connection": "close"}
        return (status, body[:99], cut) if request.path.endswith(".gz") else (status, body)

    with fails("source::truncated"):
        install(home, serve(answer).url)


@pytest.mark.parametrize(
    "url", ["../a.tar.gz", "%2e%2e/a", "/etc/a", "file:///etc/a", "http://example.invalid/a", "http://127.0.0.1/a"]
)
def test_a_remote_index_points_neither_outside_its_folder_nor_at_this_machine(url):
    index = "https://example.invalid/site/memcastle-index.json"
    assert archive_location(index, "a/b.tar.gz") == "https://example.invalid/site/a/b.tar.gz"
    with pytest.raises(PackageError, match="points to"):
        archive_location(index, url)


@pytest.mark.parametrize(
    "host", ["0.0.0.0", "0", "127.1", "0x7f.1", "2130706433", "[::]", "[::ffff:7f00:1]", "localhost.", "a.localhost"]
)
def test_this_machine_is_known_in_any_spelling(host):
    index = "https://example.invalid/memcastle-index.json"
    assert archive_location(index, "https://127.example.invalid/a") == "https://127.example.invalid/a"
    with pytest.raises(PackageError, match="an address of this machine"):
        archive_location(index, f"https://{host}/a")


def test_an_older_index_is_refused(home, publisher, site):
    publisher.publish()
    roll_back = publisher.snapshot()
    publisher.publish("1.1.0")
    home.castle.registries.add(site, [publisher.key])
    roll_back()
    with fails("source::index_rollback"):
        install(home, None)
    publisher.renew()
    publisher.renew()
    assert install(home, None).version == "1.0.0"


def test_a_frozen_index_expires_and_renewing_keeps_its_lifetime(home, publisher, site):
    publisher.publish()
    publisher.renew(expires="30d")
    home.castle.registries.add(site, [publisher.key])
    assert publisher.renew().expires > str(datetime.now(UTC) + timedelta(days=29))
    files = publisher.index.read_bytes(), publisher.seal.read_bytes()
    with pytest.raises(PackageError, match="expired"):
        trust.accept_index(*files, [publisher.key], None, datetime.now(UTC) + timedelta(days=31), "it")
    publisher.renew(expires="1ms")
    with fails("source::index_expired"):
        install(home, None)
    assert publisher.renew(expires="never").expires is None
    assert install(home, None).signed_by == publisher.key_id


def test_a_signature_cannot_be_stripped_replaced_or_outlived(home, publisher, site):
    publisher.publish()
    home.castle.registries.add(site, [publisher.key])
    restore = publisher.snapshot()
    for tamper, code in [
        (lambda: publisher.edit_release(signature=None), "index_unsigned"),
        (
            lambda: publish.update_index(publisher.site, [], key_files=[Publisher(home, "thief").key_file]),
            "index_unsigned",
        ),
        (lambda: publisher.index.write_bytes(publisher.index.read_bytes() + b" "), "index_signature_invalid"),
        (
            lambda: publisher.seal.write_text(publisher.seal.read_text().replace('"serial": ', '"serial": 9')),
            "index_signature_invalid",
        ),
    ]:
        tamper()
        with fails(f"source::{code}"):
            install(home, None)
        restore()
    assert install(home, None).signed_by == publisher.key_id


def test_a_key_is_rotated_without_asking_for_consent_again(home, publisher):
    asks = '[permissions]\nenv = ["TZ"]'
    publisher.publish("1.0.0", asks)
    home.castle.registries.add(str(publisher.site), [publisher.key])
    install(home, None)
    new = Publisher(home, "new")
    publisher.publish("1.1.0", asks)
    archives = sorted(publisher.site.glob("*.tar.gz"))
    publish.update_index(publisher.site, archives, key_files=[new.key_file, publisher.key_file])
    home.castle.registries.add(str(publisher.site), [new.key])
    assert home.castle.packages.update()[0].status == "updated"
    publish.update_index(publisher.site, [], key_files=[new.key_file])
    home.castle.registries.distrust(publisher.key_id)
    assert install(home, None).signed_by == new.key_id


def test_a_key_with_which_anyone_could_sign_is_not_trusted(home, publisher):
    publisher.publish()
    with fails("input::invalid"):
        home.castle.registries.add(str(publisher.site), [base64.b64encode(b"\1" + bytes(31)).decode()])
