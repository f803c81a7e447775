"""No link is dead and no value fails a page, in a palace of odd names and dates."""

import re
from collections import Counter
from datetime import date
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.web import HOSTILE

pytestmark = pytest.mark.slow

NAMES = ["..", "a/b", "100%2F", "#?&=+", " ", "\u202eRTL \U0001f9a9 İ", "w" * 90, HOSTILE]
DATES = ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "1969-12-31T23:59:59Z", None]
BAD_VALUES = ["", "\0", "..", "-1", "9" * 15, "9" * 30, "٣²", '"(*', "0001-01-01", "9999-12-31", "x" * 20_000]
ODD_SOURCE = f"""
def acquire(self, run):
    for number in range({len(NAMES)}):
        yield Raw(str(number), str(number))
def normalize(self, raw):
    name = {NAMES!r}[int(raw.id)]
    return Document(f"Ada Lovelace works on Engine. {{name}}", title=name, tags=[name], project=name, room=name,
                    uri=name, metadata={{"author": name, name: name}}, occurred_at={DATES!r}[int(raw.id) % 4])
"""
UNLINKED_FIELDS = {"thread": ["start", "count", "line", "cursor"], "entity": ["facts", "mentions"]}
_OF_EACH_SHAPE = 12


class Scanned(HTMLParser):
    """A page's links, and its forms as their method, address and fields."""

    def __init__(self, html):
        super().__init__()
        self.links, self.forms = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "a" and attrs.get("href", "").startswith("/"):
            self.links.append(attrs["href"].partition("#")[0])
        elif tag == "form":
            self.forms.append((attrs.get("method", "get"), attrs["action"], {}))
        elif tag in ("input", "select", "textarea", "button") and "name" in attrs and self.forms:
            self.forms[-1][2].setdefault(attrs["name"], attrs.get("value", "" if tag != "textarea" else "words"))


def shape_of(address):
    return re.sub(r"[0-9a-f-]{32,}", "ID", urlsplit(address).path)


def fields_of(address):
    return dict(parse_qsl(urlsplit(address).query))


def crawl(ours):
    """Follow the links from Home. Return the answers that are no page, and one request of each kind."""
    waiting = [ours.base_url.path]
    seen = set(waiting)
    shapes = Counter()
    dead, requests = [], {}
    for address in waiting:
        answer = ours.get(ours.base_url.join(address))
        if answer.status_code != 200:
            dead.append((answer.status_code, address))
        page = Scanned(answer.text)
        for method, action, fields in [("get", address, fields_of(address)), *page.forms]:
            _, known = requests.setdefault((method, shape_of(action)), (action, {}))
            known.update(fields | known)
        for link in page.links:
            shape = (shape_of(link), *fields_of(link))
            if link not in seen and shapes[shape] < _OF_EACH_SHAPE:
                seen.add(link)
                shapes[shape] += 1
                waiting.append(link)
    return dead, requests


@pytest.fixture
def odd_palace(home, either_backend):
    home.add_source(ODD_SOURCE)
    assert home.mine("tested")["documents"] == len(NAMES)
    memory = home.castle.memories.remember("Ada Lovelace moved to Berlin.", everywhere=True)
    home.castle.memories.supersede(memory.id, "Ada Lovelace moved to Paris.")
    home.castle.diary.write("a#b%", "wing", "An entry")
    home.castle.extract()


@pytest.mark.parametrize("zone", ["<+14>-14", "<-12>+12"])
def test_every_link_leads_to_a_page(home, odd_palace, client, zone):
    home.environ["TZ"] = zone
    dead, requests = crawl(client())
    assert not dead
    assert len(requests) > 30


def test_a_date_in_the_future_leaves_the_chart_as_it_is(odd_palace, client):
    assert f"timeline?since={date.today()}" in client().get("").text


def test_no_bad_value_in_any_field_fails_a_page(odd_palace, client):
    ours = client()
    _, requests = crawl(ours)
    failed = []
    for (method, shape), (address, fields) in sorted(requests.items()):  # The forms last, since they erase.
        if shape.endswith(("/sign-out", "/mode", "/disable", "/enable", "/mine", "/embed")):
            continue  # These would end the test's own session, or start work.
        address = ours.base_url.join(urlsplit(address).path)
        for name in [*fields, *UNLINKED_FIELDS.get(shape.rsplit("/ID")[0].rpartition("/")[2], ["cursor", "start"])]:
            for value in BAD_VALUES:
                sent = {"params" if method == "get" else "data": fields | {name: value}}
                if ours.request(method, address, follow_redirects=False, **sent).status_code >= 500:
                    failed.append((method, shape, name, value[:20]))
    assert not failed
