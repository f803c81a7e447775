"""Sign sources in and out."""

import threading
from concurrent.futures import Future

from fastapi import APIRouter, Request, Response
from pydantic import Field

from memcastle.api.common import Admin, Client, answer
from memcastle.api.schemas.sources import BrowserFlow, DeviceFlow, SignedIn, SignInPending
from memcastle.arguments import Arguments
from memcastle.catalog.entries import SignIn
from memcastle.model import limits
from memcastle.model.errors import Conflict, NotFound, invalid
from memcastle.model.ids import new_id

router = APIRouter(tags=["sources"])

_PATH = "/source-packages/{name}/auth"


class SignInRequest(Arguments):
    """With neither `token` nor `from_env`, it starts an OAuth flow."""

    token: str | None = None
    from_env: str | None = None
    client_id: str | None = None
    browser: bool = False
    account: str | None = None
    endpoint: str | None = None


class Patience(Arguments):
    timeout: float = Field(default=30, ge=0, le=30)


@router.get(_PATH, response_model=list[SignIn])
def list_accounts(castle: Client, name: str) -> Response:
    return answer(castle.auth.status(name))


@router.post(_PATH, response_model=SignedIn | DeviceFlow | BrowserFlow)
def sign_in(castle: Admin, request: Request, name: str, asked: SignInRequest | None = None) -> Response:
    """Answers with the account, or with a `flow` to wait for and the page that the user must open."""
    asked = asked or SignInRequest()
    where = asked.model_dump(include={"account", "endpoint"})
    if asked.token is not None and asked.from_env is not None:
        raise invalid("`token` and `from_env` exclude each other", "Give one of them.")
    if asked.token is not None:
        return _signed_in(castle.auth.with_token(name, asked.token, **where))
    if asked.from_env is not None:
        return _signed_in(castle.auth.from_env(name, asked.from_env, **where))

    flows: dict[tuple[str, str], Future[SignIn]] = request.app.state.flows
    for key in [key for key, flow in [*flows.items()][: -limits.SIGN_IN_FLOWS + 1] if flow.done()]:
        flows.pop(key, None)
    if len(flows) >= limits.SIGN_IN_FLOWS:
        raise Conflict("credential::flow_failed", "too many sign-ins are under way", "Finish one, or let it expire.")
    shown, outcome = Future[tuple[str, str | None]](), Future[SignIn]()

    def run() -> None:
        try:
            how = asked.model_dump(include={"client_id", "browser"})
            outcome.set_result(castle.auth.with_oauth(name, lambda *page: shown.set_result(page), **how, **where))
        except Exception as error:
            (outcome if shown.done() else shown).set_exception(error)

    threading.Thread(target=run, name="sign-in", daemon=True).start()
    url, code = shown.result()
    flows[name, id := new_id()] = outcome
    page = {"kind": "device", "user_code": code, "verification_uri": url} if code else {"kind": "browser", "url": url}
    return answer({"flow": id, **page})


@router.post(f"{_PATH}/{{flow}}/wait", response_model=SignedIn | SignInPending)
def wait_for_sign_in(_: Admin, request: Request, name: str, flow: str, asked: Patience | None = None) -> Response:
    if (outcome := request.app.state.flows.get((name, flow))) is None:
        raise NotFound("credential::flow_not_found", "there is no such sign-in", "Start another.")
    try:
        return _signed_in(outcome.result((asked or Patience()).timeout))
    except TimeoutError:
        return answer({"status": "pending"})


@router.delete(_PATH, response_model=SignIn)
def sign_out(castle: Admin, name: str, account: str | None = None) -> Response:
    return answer(castle.auth.logout(name, account=account))


def _signed_in(account: SignIn) -> Response:
    return answer({"status": "signed_in", **account.to_json()})
