"""`source auth`."""

import getpass
import os
import sys
from typing import Annotated

import typer

from memcastle.cli import text_input
from memcastle.cli.options import SourceName
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.source_text import sign_in_line
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import bold, dim

app = typer.Typer()


@app.command()
def auth(
    name: SourceName,
    misplaced: Annotated[str | None, typer.Argument(metavar="")] = None,
    with_token: Annotated[bool, typer.Option("--with-token", help="Read a token from standard input.")] = False,
    from_env: Annotated[str | None, typer.Option(metavar="VAR", help="Read this variable at each run.")] = None,
    client_id: Annotated[str | None, typer.Option(metavar="ID", help="Sign in through your own OAuth app.")] = None,
    browser: Annotated[bool, typer.Option("--browser", help="Use the browser flow, not the device flow.")] = False,
    account: Annotated[str | None, typer.Option(metavar="NAME", help="For `mine SOURCE account=NAME`.")] = None,
    endpoint: Annotated[str | None, typer.Option(metavar="URL", help="That account's own server.")] = None,
    status: Annotated[bool, typer.Option("--status", help="Say who is signed in.")] = False,
    logout: Annotated[bool, typer.Option("--logout", help="Delete the credential.")] = False,
) -> None:
    """Give a source a credential. The source itself never sees it."""
    service = terminal.castle.auth
    if misplaced is not None:
        raise usage(
            "a token is not taken as an argument, where others could see it", "Pipe it in. ", "memcastle source auth"
        )
    if sum(map(bool, (with_token, from_env is not None, client_id or browser, status, logout))) > 1:
        raise usage("those options exclude each other", command="memcastle source auth")
    has_app, hint = service.how(name)
    if status:
        _show_status(name, account)
        return
    if logout:
        result = service.logout(name, account=account)
    elif from_env is not None:
        result = service.from_env(name, from_env, account=account, endpoint=endpoint, observer=ProgressDisplay())
    elif not with_token and (has_app or client_id or browser):
        result = service.with_oauth(
            name,
            _show_url,
            client_id=client_id,
            browser=browser,
            account=account,
            endpoint=endpoint,
            observer=ProgressDisplay(),
        )
    else:
        result = service.with_token(
            name, _read_token(name, hint), account=account, endpoint=endpoint, observer=ProgressDisplay()
        )
    terminal.answer(result, lambda: [sign_in_line(result)])


def _show_status(name: str, account: str | None) -> None:
    every = terminal.castle.auth.status(name)
    if not (chosen := [each for each in every if account in (None, each.account)]):
        raise usage(f"{name} has no account {account!r}", command="memcastle source auth")
    terminal.answer({**chosen[0].to_json(), "accounts": every}, lambda: map(sign_in_line, chosen))


def _read_token(name: str, hint: str) -> str:
    if text_input.is_piped():
        return text_input.read_file("-")
    terminal.tell(*([dim(hint)] if hint else []))
    return getpass.getpass(f"Token for {name} (not shown): ", sys.stderr)


def _show_url(url: str, code: str | None) -> None:
    terminal.tell(
        [f"Open {url}", " and enter the code " if code else "", bold(code or "")],
        dim("Waiting for you to finish there…"),
    )
    has_desktop = sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    if code is None and (os.environ.get("BROWSER") or (terminal.can_ask and has_desktop)):
        import threading
        import webbrowser

        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
