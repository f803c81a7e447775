"""`source keygen`, `package` and `index`. These print text in a pipe too, unless asked for JSON.

`memcastle.authoring` is imported where it is used, since every `source` command loads this module.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memcastle.cli.options import AsComponent, NoBuild, Project
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, good, warn

if TYPE_CHECKING:
    from memcastle.authoring.publish import Indexed

app = typer.Typer()


@app.command()
def keygen(file: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Make a key to sign packages and indexes with."""
    from memcastle.authoring import publish

    pair = publish.keygen(file)
    lines: list[Line] = [
        f"Wrote the private key to {file}: keep it secret. Give users the public one, in {file}.pub.",
        f"key id: {pair.key_id}",
        ["public key: ", bold(pair.public_key)],
    ]
    terminal.report(pair, lines)


@app.command()
def package(
    path: Project = Path(),
    output: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The archive, or its folder. Default: dist/.")
    ] = None,
    no_build: NoBuild = False,
    component: AsComponent = False,
) -> None:
    """Pack a source into an archive. The same files always give the same bytes."""
    from memcastle.authoring import publish

    packed = publish.package(path, output, build=not no_build, component=component)
    lines: list[Line] = [
        [good("Wrote "), packed.archive],
        f"files: {', '.join(packed.files)}",
        f"sha256: {packed.sha256}",
    ]
    terminal.report(packed, lines)


@app.command()
def index(
    archives: Annotated[list[Path] | None, typer.Argument(metavar="[ARCHIVE]...")] = None,
    output: Annotated[Path, typer.Option(metavar="PATH", help="The index, or its folder.")] = Path(),
    sign: Annotated[
        list[Path] | None, typer.Option(metavar="KEYFILE", help="Sign with this key; repeat it to change keys.")
    ] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Such as 90d, or `never`. Default: as last time.")
    ] = None,
    yank: Annotated[list[str] | None, typer.Option(metavar="NAME@VERSION", help="Withdraw a version.")] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where the archives will be, if not beside it.")
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="The registry's name.")] = None,
) -> None:
    """Add archives to a registry's index. With none, renew its signature."""
    from memcastle.authoring import publish

    indexed = publish.update_index(
        output, archives or [], key_files=sign or [], yank=yank or [], base_url=base_url, name=name, expires=expires
    )
    terminal.report(indexed, _index_lines(indexed))


def _index_lines(indexed: "Indexed") -> Iterator[Line]:
    for release in indexed.listed:
        yield f"Listed {release}"
    for release in indexed.yanked:
        yield f"Yanked {release}"
    yield [good("Wrote "), indexed.index]
    if indexed.signed_by:
        expiry = f"expires {indexed.expires}" if indexed.expires else "never expires"
        yield f"Signed by {', '.join(indexed.signed_by)}: serial {indexed.serial}, {expiry}."
    else:
        yield warn("It is not signed. Add --sign KEYFILE so that users can tell that it is yours.")
