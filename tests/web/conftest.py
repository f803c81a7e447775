import os

import pytest
from playwright.sync_api import expect, sync_playwright

from support.web import HOW_TO_GET_A_BROWSER, Tab, Ui, find_browser, launch, signed_in_client

expect.set_options(timeout=30_000)


@pytest.fixture
def ui(home):
    """Starts `memcastle ui` for `home`: `ui(*flags)`."""
    started = []

    def start(*words, **more):
        started.append(Ui(home, *words, **more))
        return started[-1]

    yield start
    for server in started:
        server.stop()
        assert "Traceback" not in server.log, server.log


@pytest.fixture
def client(ui):
    """Starts `memcastle ui`, and signs an HTTP client in: `client(*flags)`."""
    clients = []

    def start(*words):
        clients.append(signed_in_client(ui(*words).link))
        return clients[-1]

    yield start
    for made in clients:
        made.close()


@pytest.fixture
def browser():
    """One for each test, since Playwright keeps an event loop running, in which no other test could start its own."""
    if find_browser() is None:
        (pytest.fail if os.environ.get("MEMCASTLE_TEST_NEEDS_BROWSER") else pytest.skip)(HOW_TO_GET_A_BROWSER)
    with sync_playwright() as playwright:
        launched = launch(playwright)
        yield launched
        launched.close()


@pytest.fixture
def tab(ui, browser):
    """Opens a link in a new browser profile: `tab()`. Without one, it starts `memcastle ui` and follows its link."""
    tabs = []

    def open_tab(link=None, **context):
        tabs.append(Tab(browser, link or ui().link, **context))
        return tabs[-1]

    yield open_tab
    for opened in tabs:
        opened.close()
        assert not opened.problems
