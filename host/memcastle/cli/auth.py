"""`memcastle auth`: manage the daemon's token."""

import typer

from memcastle.cli.options import Yes
from memcastle.cli.terminal import terminal
from memcastle.config.token import Token

app = typer.Typer(help="The token that clients of the daemon must send.")


@app.command()
def token() -> None:
    """Print the token, and generate one if there is none."""
    print(Token(terminal.castle.config).ensure())


@app.command()
def generate(yes: Yes = False) -> None:
    """Print a new token, and shut out the one generated before."""
    tokens = Token(terminal.castle.config)
    if tokens.path.exists():
        terminal.confirm("Replace the token, and shut out the clients that have it?", yes)
    print(tokens.generate())
    _mention_configured_token()


@app.command()
def revoke(yes: Yes = False) -> None:
    """Delete the generated token, and sign every browser out.

    A daemon generates another when it next starts.
    """
    terminal.confirm("Revoke the token, and shut out the clients that have it?", yes)
    revoked = Token(terminal.castle.config).revoke()
    terminal.answer({"revoked": revoked}, lambda: ["The token is revoked." if revoked else "There was none."])
    _mention_configured_token()


def _mention_configured_token() -> None:
    if terminal.castle.config.settings.auth.token:
        terminal.tell("`auth.token` still works: remove it, and restart the daemon.")
