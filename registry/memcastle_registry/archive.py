"""Pack and unpack packages as `.tar.gz` bytes. Nothing is ever extracted to a path that an archive names."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Callable, Mapping
from typing import IO, cast

from memcastle_registry.errors import PackageError
from memcastle_registry.manifest import MANIFEST_FILE
from memcastle_registry.package import DOCUMENTS, MEMBERS, UNPACKED_BYTES, Package, belongs_in_package, invalid_package

ENDINGS = (".tar.gz", ".tgz")
PACKED_BYTES = 64 << 20
PLUGIN_MANIFEST = "manifest.toml"
"""What a plugin's archive has at its top, in place of a source's manifest."""

_COMPRESSION_LEVEL = 6
_DISTRUST_HELP = "No honest package has that. Do not install it, and tell whoever published it."


def pack(package: Package) -> bytes:
    """Return the package as an archive. The same files always give the same bytes."""
    # The manifest comes first, then the code, then the documents.
    order = sorted(package.files, key=lambda path: (path != MANIFEST_FILE, path in DOCUMENTS, path))
    return pack_files({path: package.files[path] for path in order})


def pack_files(files: Mapping[str, bytes]) -> bytes:
    """Return an archive of these files, in the order in which they are given."""
    packed = io.BytesIO()
    with (
        gzip.GzipFile(filename="", mode="wb", compresslevel=_COMPRESSION_LEVEL, fileobj=packed, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT) as archive,
    ):
        for path, data in files.items():
            member = tarfile.TarInfo(path)  # Mode 0644, time 0 and no owner, by default.
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def unpack(data: bytes, where: object) -> Package:
    """Return the package in an archive, or raise if it is unsafe or invalid. `where` names it in errors."""
    files = unpack_files(data, where, lambda path: path == PLUGIN_MANIFEST or belongs_in_package(path))
    is_plugin = files.pop(PLUGIN_MANIFEST, None) is not None and MANIFEST_FILE not in files
    if is_plugin:
        message = f"{where} is a plugin, and not a single source"
        raise PackageError("source::package_invalid", message, "Use `memcastle plugin` in place of `memcastle source`.")
    return Package.of(files, where)


def unpack_files(data: bytes, where: object, is_wanted: Callable[[str], bool]) -> dict[str, bytes]:
    """Return the wanted files of an archive, by path, or raise if the archive is unsafe or damaged."""
    if len(data) > PACKED_BYTES:
        raise too_large(f"{where} is larger than {PACKED_BYTES >> 20} MiB")
    stream = _CappedReader(gzip.GzipFile(fileobj=io.BytesIO(data)), where)
    try:
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|") as archive:
            files = _read_members(archive, where, is_wanted)
        while stream.read(1 << 20):
            pass  # The checksum is at the very end.
    except EOFError:
        raise truncated(where) from None
    except (tarfile.TarError, OSError, ValueError, RecursionError, zlib.error):
        raise invalid_package(f"{where} is not a .tar.gz archive, or is damaged") from None
    return files


def _read_members(archive: tarfile.TarFile, where: object, is_wanted: Callable[[str], bool]) -> dict[str, bytes]:
    """Return the wanted files. Every member is checked, even one that is left out."""
    files = {}
    size = 0
    for number, member in enumerate(archive):
        path = member.name.removeprefix("./")
        if path.startswith("/") or ".." in path.replace("\\", "/").split("/"):
            raise PackageError(
                "source::archive_path", f"{where} has the path {path!r}, which leads outside it", _DISTRUST_HELP
            )
        if not (member.isfile() or member.isdir()):
            raise PackageError("source::archive_link", f"{where} has a link or a device at {path!r}", _DISTRUST_HELP)
        size += member.size
        if size > UNPACKED_BYTES or number >= MEMBERS:
            raise _bomb(where)
        if path in files:
            raise invalid_package(f"{where} has {path} twice")
        if not is_wanted(path):
            continue
        content = archive.extractfile(member)
        if content:  # A folder has none.
            files[path] = content.read()
    return files


class _CappedReader:
    """A stream that raises once too much has been unpacked.

    It counts every byte, and not the sizes of the members: headers and padding can be a bomb too.
    """

    def __init__(self, stream: gzip.GzipFile, where: object) -> None:
        self._stream = stream
        self._where = where
        self._bytes_left = UNPACKED_BYTES

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise _bomb(self._where)
        return data


def _bomb(where: object) -> PackageError:
    return too_large(f"{where} unpacks to more than {UNPACKED_BYTES >> 20} MiB or {MEMBERS:,} files")


def too_large(message: str) -> PackageError:
    """Return the error for an archive that exceeds a limit."""
    return PackageError("source::archive_too_large", message, _DISTRUST_HELP)


def truncated(where: object) -> PackageError:
    """Return the error for an archive or a download that ends too early."""
    return PackageError("source::truncated", f"{where} is cut short", "Download it again.")
