"""A publisher with a registry in a folder, which a test can serve and tamper with."""

import io
import json
import tarfile

from memcastle.authoring import publish
from memcastle_registry.trust import sha256
from support.home import source_files


class Publisher:
    def __init__(self, home, name="publisher"):
        self.home, self.name = home, name
        self.site = home.path / name / "site"
        self.index = self.site / "memcastle-index.json"
        self.seal = self.site / "memcastle-index.json.sig"
        self.key_file = home.path / name / "key"
        pair = publish.keygen(self.key_file)
        self.key, self.key_id = pair.public_key, pair.key_id

    def project(self, version="1.0.0", manifest="", methods="pass", name="demo"):
        return self.home.write(source_files(name, version, manifest, methods), f"{self.name}/{name}")

    def publish(self, *details, signed=True, **more):
        folder = self.project(*details, **more)
        archive = folder / publish.package(folder, None, build=False).archive
        publish.update_index(self.site, [archive], key_files=[self.key_file] * signed)
        return self.site / archive.name

    def renew(self, *other_keys, **changes):
        return publish.update_index(self.site, [], key_files=[*other_keys, self.key_file], **changes)

    def edit_release(self, **changes):
        """Changes the newest entry, and leaves the index unsigned. `None` removes a field."""
        index = json.loads(self.index.read_text())
        release = index["sources"][0]["versions"][0] | changes
        index["sources"][0]["versions"][0] = {key: value for key, value in release.items() if value is not None}
        self.index.write_text(json.dumps(index))
        self.seal.unlink(missing_ok=True)

    def swap_archive(self, data):
        (self.site / "swapped.tar.gz").write_bytes(data)
        self.edit_release(url="swapped.tar.gz", sha256=sha256(data), size=len(data), signature=None)

    def snapshot(self):
        """Returns a function that puts the index back as it is now."""
        saved = {path: path.read_bytes() for path in (self.index, self.seal)}
        return lambda: [path.write_bytes(data) for path, data in saved.items()]

    def answer(self, request):
        """For `serve`."""
        path = self.site / request.path.lstrip("/")
        return (200, path.read_bytes()) if path.is_file() else (404, "")


def archive_of(files, *members):
    """`members` are extra entries, as the attributes of a `TarInfo`."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
        for attributes in members:
            member = tarfile.TarInfo()
            for key, value in attributes.items():
                setattr(member, key, value)
            archive.addfile(member)
    return packed.getvalue()


def agree(offer):
    return offer.consent_digest
