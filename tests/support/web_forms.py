"""Send the forms of the web pages without a browser."""

import html
import re

_INPUT = re.compile(r'<input (?:type="hidden" )?name="(\w+)" value="([^"]*)"')


def given_fields(page):
    """What a page's inputs hold as it arrives. Of several that have one name, the first counts."""
    fields = {}
    for name, value in _INPUT.findall(page.raise_for_status().text):
        fields.setdefault(name, html.unescape(value))
    return fields


def commands_in(page):
    """The commands that a page offers to copy."""
    offered = re.findall(r'<div class="command"><code>(.*?)</code>', page.text, re.DOTALL)
    return [html.unescape(re.sub("</?span>", "", command)) for command in offered]


def send(client, place, **fields):
    """Post a form as the pages' script does. Returns the page that it leads to."""
    answer = _post(client, place, fields)
    assert answer.is_success, answer.text
    return client.get(client.base_url.join(answer.json()["location"])).raise_for_status()


def refusal(client, place, **fields):
    """Post a form that must be refused. Returns the error's code."""
    answer = _post(client, place, fields)
    assert answer.is_client_error, answer.text
    assert answer.json()["help"]
    return answer.json()["code"].removeprefix("memcastle::")


def pages_from(client, place):
    """Yield the text of a list's page, and of each that its "more" link leads to."""
    while place:
        text = client.get(place).raise_for_status().text
        yield text
        more = re.search(r'href="([^"]*)" data-more=', text)
        place = more and client.base_url.join(html.unescape(more[1]))


def _post(client, place, fields):
    return client.post(place, data=fields, headers={"x-requested-with": "fetch"})
