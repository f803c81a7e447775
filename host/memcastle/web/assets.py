"""The stylesheet, the scripts and the icon. They hold no data, so anybody may fetch them."""

import hashlib
from functools import cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from memcastle.web.links import BASE

ROUTE = BASE + "static/{version}/{name}"

_FOLDER = Path(__file__).parent / "static"
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOR_EVER = {"cache-control": "public, max-age=31536000, immutable"}


def asset_url(name: str) -> str:
    """Return a file's address. It changes whenever any of the files does, so a browser may keep them for ever."""
    return ROUTE.format(version=_version(), name=name)


async def serve_asset(request: Request) -> Response:
    """Answer with a file, which is looked up by its name alone."""
    name = request.path_params["name"]
    if name not in _files():
        return Response("There is no such file.", 404, media_type="text/plain")
    is_current = request.path_params["version"] == _version()
    return Response(_files()[name], 200, _FOR_EVER if is_current else None, _MEDIA_TYPES[Path(name).suffix])


@cache
def _files() -> dict[str, bytes]:
    """Return every file by its name. The sheets in `style/` are joined into one, in the order of their names."""
    files = {path.name: path.read_bytes() for path in sorted(_FOLDER.iterdir()) if path.suffix in _MEDIA_TYPES}
    files["style.css"] = b"\n".join(path.read_bytes() for path in sorted(_FOLDER.glob("style/*.css")))
    return files


@cache
def _version() -> str:
    return hashlib.sha256(b"".join(_files().values())).hexdigest()[:12]
