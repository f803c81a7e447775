"""`memcastle source`."""

import typer

from memcastle.cli.source import auth, authoring, installing, publishing, showing

app = typer.Typer(help="See, install, sign in to, write and publish sources.")
for _module in (showing, installing, auth, authoring, publishing):
    app.add_typer(_module.app)
