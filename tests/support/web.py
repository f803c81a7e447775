"""The web pages, as a real server gives them to an HTTP client and to Chromium."""

import os
import re
import shutil
import signal

import httpx
from axe_playwright_python.sync_playwright import Axe

from support import forking
from support.daemon import eventually

HOW_TO_GET_A_BROWSER = (
    "no browser: install Chromium (`apt-get install chromium`), or name one in MEMCASTLE_TEST_BROWSER"
)

HOSTILE = """<script>alert(1)</script><img src="http://127.0.0.1:9/x" onerror="alert(2)">'"></textarea>{{7*7}}"""
"""Text that would run, load or break something if a page took it for HTML."""

_LINK = re.compile(r"http://\S+/ui/sign-in\?code=[\w-]+")
_FAILED_REQUEST = "Failed to load resource"


def find_browser():
    names = (os.environ.get("MEMCASTLE_TEST_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=find_browser(), args=["--disable-gpu", "--disable-quic"])


class Ui:
    """`memcastle ui`, on a loopback port of its own. `link` is the one-time link that it printed."""

    def __init__(self, home, *words, port=0):
        self._log = home.path.parent / "ui.log"
        self._log.write_text("")
        command = ["ui", "--no-browser", "--port", str(port), *words]
        if home.may_fork:
            self.process = forking.start(command, home.environ, home.path, self._log)
        else:
            with self._log.open("ab") as log:
                self.process = home.start(*command, stdout=log, stderr=log)
        self.link = eventually(self._printed_link)
        self.url = self.link.partition("/ui/")[0]

    def _printed_link(self):
        assert self.process.poll() is None, self.log
        found = _LINK.search(self.log)
        return found and found[0]

    @property
    def log(self):
        return self._log.read_text()

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)


def signed_in_client(link):
    """An HTTP client that has followed a link. Its paths start from the session's root."""
    client = httpx.Client(timeout=60, trust_env=False, follow_redirects=True)
    client.base_url = client.get(link).raise_for_status().url
    return client


class Tab:
    """A page in a browser, which notes every console error, dialog and request to another origin."""

    def __init__(self, browser, link, **context):
        self.origin = link.partition("/ui")[0]
        self.context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}, **context})
        self.context.set_default_timeout(30_000)
        self.page = self.context.new_page()
        self.problems = []
        self.expects_failed_requests = False
        """Set it before a refusal, for which Chromium logs an error by itself."""
        self.page.on("console", self._on_console)
        self.page.on("pageerror", lambda error: self.problems.append(f"script: {error}"))
        self.page.on("dialog", self._on_dialog)
        self.context.on("request", self._on_request)
        self.page.goto(link)
        self.root = self.page.url

    def _on_console(self, message):
        is_expected = self.expects_failed_requests and message.text.startswith(_FAILED_REQUEST)
        if message.type == "error" and not is_expected:
            self.problems.append(f"console: {message.text} at {message.location['url']}")

    def _on_dialog(self, dialog):
        self.problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def _on_request(self, request):
        if not request.url.startswith(self.origin + "/"):
            self.problems.append(f"request: {request.url}")

    def go(self, place=""):
        """Open a page under the session's root, and return Playwright's page."""
        self.page.goto(self.root + place)
        return self.page

    def audit(self):
        """Fail if axe-core finds anything serious in either theme, or the page is too wide for a phone."""
        page = self.page
        page.wait_for_selector("html.scripted")
        for scheme, only in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
            page.emulate_media(color_scheme=scheme)
            found = Axe().run(page, options={"resultTypes": ["violations"], **only}).response["violations"]
            serious = [
                (scheme, violation["id"], node["html"][:200], node["failureSummary"])
                for violation in found
                if violation["impact"] in ("serious", "critical")
                for node in violation["nodes"]
            ]
            assert not serious, (page.url, serious)
        page.emulate_media(color_scheme="light")
        size = page.viewport_size
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, page.url
        page.set_viewport_size(size)
        assert not self.problems

    def close(self):
        self.context.close()
